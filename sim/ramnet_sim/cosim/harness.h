// What the batch harnesses share: the design, its ports by the parts that they play, its waveform, and files.
//
// Arguments are KEY=VALUE: `top`; the port that plays each part (clock, in_data, ...); `width:PORT`, which must be so;
// `set:PORT`, held at that number; `reset_level`; `seed`; and `waves`, with the clocks `from` and `to`.

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <map>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "Vtop.h"
#include "verilated_syms.h"
#if VM_TRACE
#include "verilated_vcd_c.h"
#endif

enum { WRONG_PORTS = 3 };
enum { LAST = 1, FIRST = 2 };  // The flags of a beat.
constexpr int64_t PERIOD_PS = 10000;

// A signal's bytes, lowest first.
struct Wire {
    uint8_t* bytes;
    int bits;
    int size() const { return (bits + 7) / 8; }
    // These two reach only the lowest 64 bits.
    uint64_t get() const {
        uint64_t number = *bytes;
        if (bits > 8) memcpy(&number, bytes, std::min(size(), 8));
        return number;
    }
    void set(uint64_t number) const {
        if (bits < 64) number &= (uint64_t(1) << bits) - 1;
        if (bits <= 8) *bytes = number;
        else memcpy(bytes, &number, std::min(size(), 8));
    }
    bool all_ones() const {
        for (int bit = 0; bit < bits; bit += 8)
            if (bytes[bit / 8] != (1 << std::min(8, bits - bit)) - 1) return false;
        return true;
    }
};

struct Output {
    FILE* file;
    explicit Output(const char* name) : file(fopen(name, "wb")) {
        if (!file) perror(name), exit(1);
    }
    ~Output() {
        if (ferror(file) | fclose(file)) perror("error in writing a record"), _Exit(1);
    }
    Output& put(const void* data, size_t size) { return fwrite(data, 1, size, file), *this; }
    Output& put(int64_t clock) { return put(&clock, sizeof clock); }
};

template <class T> static std::vector<T> load(const char* name) {
    std::ifstream file(name, std::ios::binary | std::ios::ate);
    std::vector<T> items(file.tellg() / sizeof(T));
    file.seekg(0).read(reinterpret_cast<char*>(items.data()), items.size() * sizeof(T));
    return items;
}

static Wire lookup(const std::string& scope, const std::string& name) {
    const VerilatedScope* place = Verilated::threadContextp()->scopeFind(scope.c_str());
    const VerilatedVar* found = place ? place->varFind(name.c_str()) : nullptr;
    return found ? Wire{static_cast<uint8_t*>(found->datap()), int(found->entBits())} : Wire{nullptr, 0};
}

using Arguments = std::map<std::string, std::string>;

static Arguments parse(int argc, char** argv) {
    Arguments given;
    for (int i = 1; i < argc; i++) {
        const std::string text = argv[i];
        given[text.substr(0, text.find('='))] = text.substr(text.find('=') + 1);
    }
    return given;
}

// Verilator has no X. What would be X is random instead, so that a result which depends on it comes out wrong.
static uint64_t seeded(uint64_t seed) {
    Verilated::randReset(2);
    Verilated::randSeed(1 + seed % INT32_MAX);
    return seed;
}

struct Simulation {
    Arguments given;
    const uint64_t seed = seeded(std::stoull(given["seed"]));
    const bool reset_level = std::stoi(given["reset_level"]);
    Vtop top{""};
    int64_t clock = 0;
    // A part that the core lacks is played by a spare bit.
    std::map<std::string, uint8_t> spare = {{"in_ready", 1}, {"out_keep", 1}};
    uint8_t* clock_pin;
#if VM_TRACE
    VerilatedVcdC waves;
    const int64_t from = std::stoll(given["from"]), to = std::stoll(given["to"]);
#endif

    Simulation(int argc, char** argv) : given(parse(argc, argv)) {
        for (const auto& [name, port] : *Verilated::threadContextp()->scopeFind("TOP")->varsp())
            if (port.vldir() == VLVD_IN) memset(port.datap(), 0, port.totalSize());
        for (const auto& [key, value] : given) {
            const std::string name = key.substr(key.find(':') + 1);
            if (key == "width:" + name && named(name).bits != std::stoi(value)) {
                const int bits = named(name).bits;
                printf("%s should have %s bits, but the Verilog gives it %d\n", name.c_str(), value.c_str(), bits);
                exit(WRONG_PORTS);
            }
            if (key == "set:" + name) named(name).set(std::stoull(value));
        }
        clock_pin = part("clock").bytes;
#if VM_TRACE
        Verilated::traceEverOn(true);
        top.trace(&waves, 99);
        waves.open(given["waves"].c_str());
#endif
    }

    Wire named(const std::string& name) {
        const Wire port = lookup("TOP", name);
        return port.bytes ? port : lookup(given["top"], name);
    }

    Wire part(const std::string& role) { return given.count(role) ? named(given[role]) : Wire{&spare[role], 1}; }

    void settle(int level) {
        *clock_pin = level;
        top.eval();
#if VM_TRACE
        if (clock > to) waves.close(), _Exit(0);
        if (clock >= from) waves.dump(uint64_t(clock * PERIOD_PS + level * PERIOD_PS / 2));
#endif
    }

    void finish() {
        top.final();
#if VM_COVERAGE
        Verilated::threadContextp()->coveragep()->write("coverage.dat");
#endif
    }
};
