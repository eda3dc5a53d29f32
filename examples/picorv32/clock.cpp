// Clocks the system until its firmware ends the simulation.
#include <cstdio>

#include "Vtop.h"

int main() {
    Vtop system;
    for (long clocks = 0; clocks < 2000000000L; clocks++) {
        system.reset = clocks < 8;
        for (int level : {0, 1}) {
            system.clock = level;
            system.eval();
        }
        if (Verilated::gotFinish()) return 0;
        if (system.trap) return std::puts("error: the CPU trapped"), 1;
    }
    return std::puts("error: the firmware did not end"), 1;
}
