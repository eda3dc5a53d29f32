// Runs a board design, with its UART pins bridged to a pseudo-terminal whose name is the first line of output.
// Arguments: clocks for each bit, and the clocks of silence after which the design is known to be idle.
// For each line on standard input it prints the LEDs, and it ends when that closes.
//
// If SOURCE names a header, its Source plays a file to a design that listens. The further arguments are then the file,
// the clock's frequency, and a number for the Source. The design is held until the first line, so that a host can open
// the terminal in time, and is stopped when it has fallen silent after the file's end.

#include <fcntl.h>
#include <poll.h>
#include <termios.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#include "Vtop.h"
#ifdef SOURCE
#include SOURCE
#endif

// The bridge's side of the UART. Its time is in bits, so its edges fall between the design's clocks as real ones do.
struct Bridge {
    double bits_per_clock;
    std::string to_board, from_board;
    size_t next = 0;
    double sending = 0, receiving = -1;
    unsigned received = 0, n_received = 0;

    bool has_input() const { return next < to_board.size(); }

    bool drive() {
        if (!has_input()) return true;
        const bool level = (static_cast<unsigned char>(to_board[next]) << 1 | 0x200) >> static_cast<int>(sending) & 1;
        if ((sending += bits_per_clock) >= 10) sending -= 10, next++;
        return level;
    }

    void watch(bool level) {
        if (receiving < 0) {
            if (!level) receiving = received = n_received = 0;
        } else if ((receiving += bits_per_clock) >= n_received + 0.5) {
            received |= level << n_received++;
            if (n_received == 10) {
                if (level) from_board += static_cast<char>(received >> 1);
                receiving = -1;
            }
        }
    }
};

static int open_terminal() {
    const int master = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
    // The other end stays open here too, so that hosts can come and go.
    const int slave = master < 0 || grantpt(master) || unlockpt(master) ? -1 : open(ptsname(master), O_RDWR | O_NOCTTY);
    termios settings;
    if (slave < 0 || tcgetattr(slave, &settings)) perror("cannot make a pseudo-terminal"), exit(1);
    cfmakeraw(&settings);
    tcsetattr(slave, TCSANOW, &settings);
    return master;
}

int main(int, char** argv) {
    const double clocks_per_bit = atof(argv[1]);
    const long quiet_clocks = atol(argv[2]) + 20 * clocks_per_bit;
    Bridge bridge{1 / clocks_per_bit};
    Vtop top;
#ifdef SOURCE
    std::ifstream file(argv[3], std::ios::binary);
    Source source({std::istreambuf_iterator<char>(file), {}}, atof(argv[4]), atol(argv[5]));
    bool is_held = true;
#else
    struct {
        bool is_playing() const { return false; }
        void clock(Vtop&) {}
    } source;
    bool is_held = false;
#endif
    const auto clock = [&] {
        top.clk = 0, top.eval();
        top.clk = 1, top.eval();
        source.clock(top);
    };
    top.rx = top.rst = 1;
    for (int i = 0; i < 8; i++) clock();
    top.rst = 0;
    for (int i = 0; i < 2000; i++) clock();  // A netlist has a power-on reset of its own.

    const int terminal = open_terminal();
    setvbuf(stdout, nullptr, _IOLBF, 0);
    puts(ptsname(terminal));
    for (long quiet = 0;;) {
        const short events = (bridge.has_input() ? 0 : POLLIN) | (bridge.from_board.empty() ? 0 : POLLOUT);
        pollfd watched[] = {{terminal, events}, {STDIN_FILENO, POLLIN}};
        poll(watched, 2, is_held || quiet > quiet_clocks ? -1 : 0);
        char buffer[4096];
        if (watched[1].revents) {
            if (read(STDIN_FILENO, buffer, 1) <= 0) return 0;
            printf("%u\n", top.leds);
            is_held = false;
        }
        if (const long count = watched[0].revents & POLLIN ? read(terminal, buffer, sizeof buffer) : 0; count > 0) {
            bridge.to_board.assign(buffer, count);
            bridge.next = 0;
        }
        if (watched[0].revents & POLLOUT) {
            const long count = write(terminal, bridge.from_board.data(), bridge.from_board.size());
            if (count > 0) bridge.from_board.erase(0, count);
        }
        for (int i = 0; i < 1000 && !is_held; i++) {
            quiet = bridge.has_input() || source.is_playing() || !top.tx ? 0 : quiet + 1;
            top.rx = bridge.drive();
            clock();
            bridge.watch(top.tx);
        }
    }
}
