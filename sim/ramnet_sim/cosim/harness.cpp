// The batch harness: drives a plan into a core and records its ports. protocol.py describes the files.
//
// Besides the arguments in harness.h, `writes` names a file of 64-bit addresses and values to write through AXI4-Lite
// before the plan begins.

#include "harness.h"

enum { IDLE = 1, STALL = 2, WAIT = 4 };
constexpr int WRITE_PATIENCE = 1000;

struct Header {
    int64_t reset_clocks, beats, result_beats, pauses, cut, hold, quiet, patience;
};

struct Write {
    uint64_t address, value;
};

// The rows of `shown`. A beat may stall for millions of clocks, so a row that repeats is only counted.
struct Shown {
    Output file{"shown"};
    int64_t first = 0, repeats = 0;
    std::string row;
    ~Shown() { flush(); }
    void flush() {
        if (!row.empty()) file.put(first).put(repeats).put(row.data(), row.size());
        row.clear();
    }
    void put(int64_t clock, bool ready, bool last, bool kept, Wire data) {
        std::string next = {ready, last, kept};
        next.append(data.bytes, data.bytes + data.size());
        if (!ready && clock == first + repeats + 1 && next == row) {
            repeats++;
            return;
        }
        flush();
        first = clock, repeats = 0, row = next;
    }
};

int main(int argc, char** argv) {
    Simulation simulation(argc, argv);
    auto& given = simulation.given;
    auto part = [&](const char* role) { return simulation.part(role); };
    const Wire in_data = part("in_data"), out_data = part("out_data"), keep = part("out_keep"), scores = part("scores");
    uint8_t& reset = *part("reset").bytes;
    const bool reset_level = simulation.reset_level;
    uint8_t &in_valid = *part("in_valid").bytes, &in_ready = *part("in_ready").bytes, &in_last = *part("in_last").bytes;
    uint8_t &out_valid = *part("out_valid").bytes, &out_ready = *part("out_ready").bytes;
    uint8_t &out_last = *part("out_last").bytes, &scores_valid = *part("scores_valid").bytes;
    const Wire values = part("values");
    uint8_t &values_valid = *part("values_valid").bytes, &in_first = *part("in_first").bytes;

    int64_t& clock = simulation.clock;

    auto tick = [&] {
        for (int level : {0, 1}) simulation.design.set_clock(level);
    };
    auto drive = [&](const char* role, uint64_t number) { part(role).set(number); };
    if (given.count("writes")) {
        reset = reset_level, tick(), reset = !reset_level;
        drive("wstrb", 15), drive("bready", 1);
        uint8_t &awvalid = *part("awvalid").bytes, &wvalid = *part("wvalid").bytes;
        for (const auto [address, value] : load<Write>(given["writes"].c_str())) {
            drive("awaddr", address), drive("wdata", value), awvalid = wvalid = 1;
            bool answered = false;  // A load that fails needs no message: its results are flagged.
            for (int waited = 0; !answered && waited < WRITE_PATIENCE; waited++) {
                const bool address_taken = *part("awready").bytes, data_taken = *part("wready").bytes;
                answered = *part("bvalid").bytes;
                tick();
                awvalid &= !address_taken, wvalid &= !data_taken;
            }
        }
    }

    const auto episodes = load<Header>("episodes");
    const auto all_pauses = load<uint8_t>("pauses"), all_beats = load<uint8_t>("beats");
    const uint8_t *pauses = all_pauses.data(), *beats = all_beats.data();
    const auto all_schedules = load<int64_t>("schedule");
    const int64_t* schedule = all_schedules.data();
    const int size = in_data.size();
    Output spans("spans"), taken("taken"), scored("scored"), pooled("pooled");
    Shown shown;
    std::mt19937_64 random(simulation.seed);
    auto drive_junk = [&] {
        for (int at = 0; at < size; at += 8) {
            const uint64_t junk = random();
            memcpy(in_data.bytes + at, &junk, std::min(size - at, 8));
            in_last = junk >> 63, in_first = junk >> 62 & 1;
        }
    };

    for (const Header& episode : episodes) {
        int64_t sent = 0, received = 0, still = 0;
        bool offering = false, was_valid = false;
        spans.put(clock ? clock + 1 : 0);
        for (int64_t age = -episode.reset_clocks;; age++, clock++) {
            const bool done = sent == episode.beats && received >= episode.result_beats;
            if (episode.cut ? age == episode.cut : still > (done ? episode.quiet : episode.patience)) break;
            const uint8_t pause = age < 0 ? 0 : pauses[age % episode.pauses];
            const bool stalls = age < episode.hold || pause & STALL || (pause & WAIT && !was_valid);
            reset = age < 0 ? reset_level : !reset_level;
            if (!offering && age >= 0 && sent < episode.beats && age >= schedule[sent] && !(pause & IDLE)) {
                offering = true;
                memcpy(in_data.bytes, beats + sent * (size + 1), size);
                const uint8_t flags = beats[sent * (size + 1) + size];
                in_last = bool(flags & LAST), in_first = bool(flags & FIRST);
            }
            if (!offering) drive_junk();
            in_valid = age < 0 ? random() & 1 : offering;  // A core in reset must ignore what it is offered.
            out_ready = age < 0 ? random() & 1 : !stalls;
            simulation.settle(0);

            still++;
            if (offering && in_ready) taken.put(clock), sent++, offering = false, still = 0;
            if (out_valid) shown.put(clock, out_ready, out_last, keep.all_ones(), out_data);
            if (values_valid) pooled.put(clock).put(values.bytes, values.size());
            if (scores_valid) scored.put(clock).put(scores.bytes, scores.size());
            if (age > -episode.reset_clocks) {
                if (out_valid && out_ready && received++ < episode.result_beats) still = 0;
                was_valid = out_valid && !out_ready;
            } else {
                shown.flush();  // This clock is the last of the episode before.
            }
            simulation.settle(1);
            if (simulation.design.has_stopped()) return 1;
        }
        spans.put(&episode == &episodes.back() ? clock : clock + 1);
        pauses += episode.pauses, beats += episode.beats * (size + 1), schedule += episode.beats;
    }
    simulation.design.finish();
}
