// An Oclgrind plugin that counts what kernels would ask of a GPU's memory. It times nothing.
//
// A request is the nth execution of one instruction by the 32 work-items of a warp. One of more
// than 16 bytes for a work-item is several. vloadN and vstoreN promise no alignment, so they make a
// request for each element, as they do when compiled for NVIDIA.
#include "counts.h"

#include <oclgrind/Context.h>
#include <oclgrind/Memory.h>
#include <oclgrind/Plugin.h>
#include <oclgrind/WorkItem.h>

#include <llvm/IR/Instructions.h>

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

namespace
{

using namespace oclgrind;

constexpr size_t WARP = 32, WIDEST_ACCESS = 16, BANKS = 32, BANK_BYTES = 4;

traffic_counts counts;

struct Request {
    bool local, store;
    std::vector<size_t> bytes; // their addresses
};

// The distinct numbers of the units of this size that hold the bytes.
std::set<size_t> units_of(const Request &request, size_t unit)
{
    std::set<size_t> units;
    for (size_t address : request.bytes)
        units.insert(address / unit);
    return units;
}

size_t bytes_in_one_request(const llvm::Instruction *instruction)
{
    const auto *call = llvm::dyn_cast<llvm::CallInst>(instruction);
    if (!call)
        return WIDEST_ACCESS;
    const llvm::Type *type =
        call->getType()->isVoidTy() ? call->getArgOperand(0)->getType() : call->getType();
    return type->isVectorTy() ? type->getScalarSizeInBits() / 8 : WIDEST_ACCESS;
}

class Counter : public Plugin
{
public:
    using Plugin::Plugin;

    bool isThreadSafe() const override
    {
        return false;
    }

    void memoryLoad(const Memory *memory, const WorkItem *item, size_t at, size_t size) override
    {
        note(memory, item, at, size, false);
    }

    void memoryStore(const Memory *memory, const WorkItem *item, size_t at, size_t size,
                     const uint8_t *) override
    {
        note(memory, item, at, size, true);
    }

    void workGroupComplete(const WorkGroup *) override
    {
        for (const auto &entry : requests)
            entry.second.local ? count_banks(entry.second) : count_sectors(entry.second);
        requests.clear();
        iterations.clear();
    }

    void kernelEnd(const KernelInvocation *) override
    {
        for (std::set<size_t> &sectors : moved) {
            counts.moved += sectors.size();
            sectors.clear();
        }
    }

private:
    // Of the work-group that is running. The key is the warp, the instruction, its iteration and a
    // piece.
    std::map<std::tuple<size_t, const void *, size_t, size_t>, Request> requests;
    std::map<std::pair<size_t, const void *>, size_t> iterations;
    std::array<std::set<size_t>, 2> moved; // in this launch: read, and written

    struct {
        const Memory *memory;
        const WorkItem *item;
        size_t first, end;
    } stored{}; // by the latest access that was counted, if that was a store

    // Oclgrind turns the store of a vector that was built element by element into that store,
    // followed by one of each element. No GPU's compiler does.
    bool repeats_an_element(const Memory *memory, const WorkItem *item, size_t address, size_t size)
    {
        return memory == stored.memory && item == stored.item && address >= stored.first &&
               address + size <= stored.end && size < stored.end - stored.first;
    }

    void note(const Memory *memory, const WorkItem *item, size_t address, size_t size, bool store)
    {
        const unsigned space = memory->getAddressSpace();
        if (space != AddrSpaceGlobal && space != AddrSpaceLocal)
            return;
        if (store && repeats_an_element(memory, item, address, size))
            return;
        stored = {memory, store ? item : nullptr, address, address + size};
        const llvm::Instruction *instruction = item->getCurrentInstruction();
        const size_t piece = bytes_in_one_request(instruction);
        const size_t id = item->getLocalID().x; // the library's launches have one dimension
        const size_t iteration = iterations[{id, instruction}]++;
        for (size_t first = 0; first < size; first += piece) {
            Request &request = requests[{id / WARP, instruction, iteration, first}];
            request.local = space == AddrSpaceLocal;
            request.store = store;
            for (size_t i = first; i < std::min(first + piece, size); i++)
                request.bytes.push_back(address + i);
        }
    }

    void count_sectors(const Request &request)
    {
        std::set<size_t> sectors = units_of(request, SECTOR_BYTES);
        counts.requested += sectors.size();
        counts.needed += (units_of(request, 1).size() + SECTOR_BYTES - 1) / SECTOR_BYTES;
        moved[request.store].insert(sectors.begin(), sectors.end());
    }

    // In one pass each bank serves one word, to any number of work-items.
    static void count_banks(const Request &request)
    {
        const std::set<size_t> words = units_of(request, BANK_BYTES);
        std::array<size_t, BANKS> wanted{};
        for (size_t word : words)
            wanted[word % BANKS]++;
        counts.passes += *std::max_element(wanted.begin(), wanted.end());
        counts.needed_passes += (words.size() + BANKS - 1) / BANKS;
    }
};

std::map<const Context *, std::unique_ptr<Counter>> counters;

} // namespace

/* Oclgrind finds the first two by name, and the test the third. */
extern "C" void initializePlugins(Context *context);
extern "C" void releasePlugins(Context *context);
extern "C" take_counts_function take_counts;

extern "C" void initializePlugins(Context *context)
{
    counters[context] = std::make_unique<Counter>(context);
    context->registerPlugin(counters[context].get());
}

extern "C" void releasePlugins(Context *context)
{
    context->unregisterPlugin(counters[context].get());
    counters.erase(context);
}

extern "C" void take_counts(traffic_counts *out)
{
    *out = std::exchange(counts, {});
}
