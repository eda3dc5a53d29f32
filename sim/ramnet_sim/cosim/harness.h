// What the batch harnesses share: the design, its ports by the parts that they play, and files.
//
// Arguments are KEY=VALUE: the port that plays each part (clock, in_data, ...); `width:PORT`, which must be so;
// `reset_level`; `seed`; and those in design.h.

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <map>
#include <random>
#include <string>
#include <utility>
#include <vector>

enum { WRONG_PORTS = 3 };
enum { LAST = 1, FIRST = 2 };  // The flags of a beat.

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

using Arguments = std::map<std::string, std::string>;

static Arguments parse(int argc, char** argv) {
    Arguments given;
    for (int i = 1; i < argc; i++) {
        const std::string text = argv[i];
        given[text.substr(0, text.find('='))] = text.substr(text.find('=') + 1);
    }
    return given;
}

// It defines `Design`, and builds on all the above. The sign-off brings its own, which simulates mutants.
#include "design.h"

struct Simulation {
    Arguments given;
    const uint64_t seed = std::stoull(given["seed"]);
    const bool reset_level = std::stoi(given["reset_level"]);
    Design design{given, seed};
    int64_t clock = 0;
    // A part that the core lacks is played by a spare bit.
    std::map<std::string, uint8_t> spare = {{"in_ready", 1}, {"out_keep", 1}};

    Simulation(int argc, char** argv) : given(parse(argc, argv)) {
        for (const auto& [key, value] : given) {
            const std::string name = key.substr(key.find(':') + 1);
            if (key == "width:" + name && design.named(name).bits != std::stoi(value)) {
                const int bits = design.named(name).bits;
                printf("%s should have %s bits, but the Verilog gives it %d\n", name.c_str(), value.c_str(), bits);
                exit(WRONG_PORTS);
            }
        }
    }

    Wire part(const std::string& role) { return given.count(role) ? design.named(given[role]) : Wire{&spare[role], 1}; }

    void settle(int level) { design.set_clock(level), design.record(clock, level); }
};
