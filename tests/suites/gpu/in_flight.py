"""in_flight.py LOAD ASSEMBLY: prints the most wide loads that are issued before any is used.

LOAD is a pattern for the lines of such loads. It reads the assembly from top to bottom, and takes a
load to be in flight until an instruction names one of its registers, or on AMD waits for it.
"""

import re
import sys

REGISTER = re.compile(r"%(?:f|fd|r|rd|rs)\d+|\b[vr]\d+\b|\bv\[(\d+):(\d+)\]")


def registers(text):
    found = set()
    for match in REGISTER.finditer(text):
        if match[1]:
            found |= {f"v{n}" for n in range(int(match[1]), int(match[2]) + 1)}
        else:
            found.add(match[0])
    return found


def destinations(line):
    """PTX has them in braces. Elsewhere they are the first operand after the execution size."""
    operands = re.search(r"\{.*\}", line) if "ld.global" in line else REGISTER.search(line)
    return registers(operands[0]) if operands else set()


def most_in_flight(load, lines):
    pending, most = [], 0
    for line in lines:
        code = line.split("//")[0]
        if wait := re.search(r"s_waitcnt.*vmcnt\((\d+)\)", code):
            pending = pending[max(len(pending) - int(wait[1]), 0) :]
        elif load.search(line):
            pending.append(destinations(code))
            most = max(most, len(pending))
        else:
            used = registers(code)
            pending = [loaded for loaded in pending if not loaded & used]
    return most


if __name__ == "__main__":
    with open(sys.argv[2]) as assembly:
        print(most_in_flight(re.compile(sys.argv[1]), assembly))
