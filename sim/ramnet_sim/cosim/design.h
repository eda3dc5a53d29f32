// A design as Verilator builds it, with its waveform. harness.h includes this.
//
// Arguments: `top`; `set:PORT`, held at that number; and `waves`, with the clocks `from` and `to`.

#include "Vtop.h"
#include "verilated_syms.h"
#if VM_TRACE
#include "verilated_vcd_c.h"
#endif

constexpr int64_t PERIOD_PS = 10000;

static Wire lookup(const std::string& scope, const std::string& name) {
    const VerilatedScope* place = Verilated::threadContextp()->scopeFind(scope.c_str());
    const VerilatedVar* found = place ? place->varFind(name.c_str()) : nullptr;
    return found ? Wire{static_cast<uint8_t*>(found->datap()), int(found->entBits())} : Wire{nullptr, 0};
}

// Verilator has no X. What would be X is random instead, so that a result which depends on it comes out wrong.
struct RandomForX {
    explicit RandomForX(uint64_t seed) {
        Verilated::randReset(2);
        Verilated::randSeed(1 + seed % INT32_MAX);
    }
};

struct Design : RandomForX {
    Vtop top{""};
    const std::string top_name;
    uint8_t* clock_pin;
#if VM_TRACE
    VerilatedVcdC waves;
    int64_t from, to;
#endif

    Design(Arguments& given, uint64_t seed) : RandomForX(seed), top_name(given["top"]) {
        for (const auto& [name, port] : *Verilated::threadContextp()->scopeFind("TOP")->varsp())
            if (port.vldir() == VLVD_IN) memset(port.datap(), 0, port.totalSize());
        for (const auto& [key, value] : given)
            if (key.rfind("set:", 0) == 0) named(key.substr(4)).set(std::stoull(value));
        clock_pin = named(given["clock"]).bytes;
#if VM_TRACE
        from = std::stoll(given["from"]), to = std::stoll(given["to"]);
        Verilated::traceEverOn(true);
        top.trace(&waves, 99);
        waves.open(given["waves"].c_str());
#endif
    }

    // A port, or a wire of the top module. It has no bits if there is none.
    Wire named(const std::string& name) {
        const Wire port = lookup("TOP", name);
        return port.bytes ? port : lookup(top_name, name);
    }

    void set_clock(int level) { *clock_pin = level, top.eval(); }

    void record(int64_t clock, int level) {
#if VM_TRACE
        if (clock > to) waves.close(), _Exit(0);
        if (clock >= from) waves.dump(uint64_t(clock * PERIOD_PS + level * PERIOD_PS / 2));
#endif
    }

    bool has_stopped() const { return Verilated::gotFinish(); }

    void finish() {
        top.final();
#if VM_COVERAGE
        Verilated::threadContextp()->coveragep()->write("coverage.dat");
#endif
    }
};
