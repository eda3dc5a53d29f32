// The batch harness for a memory-mapped core: performs a script, and holds the core to its bus's rules on every clock.
// script.py describes the files, and harness.h the arguments.

#include "harness.h"

#include <deque>
#include <memory>

enum Kind { WRITE, READ, POLL, AWAIT_IRQ, READ_IRQ, IDLE, PACE, RESET, BREAK_OFF, SEND, READ_WIRE, FORGET_WIRES };
enum { ID = 0, CONTROL = 8, OKAY = 0, SLVERR = 2 };

struct Operation {
    uint32_t kind, address, data, strobes, clocks, right, mask, refused;
};

struct Outcome {
    uint32_t value, refused;
    int64_t clock;
};

struct Access {
    bool writes;
    uint32_t address, data, strobes;
    Outcome outcome;
};

struct Fault {
    std::string text;
};

// The core's clock, its stream input and its wires. Inputs are set before `settle`, and outputs read before `edge`.
struct Board {
    Simulation& simulation;
    std::mt19937_64 random;
    const int64_t patience = load<int64_t>("patience")[0];
    const std::vector<uint8_t> beats = load<uint8_t>("beats");
    const Wire in_data = part("in_data"), in_valid = part("in_valid"), in_ready = part("in_ready");
    const Wire in_last = part("in_last"), in_first = part("in_first"), reset = part("reset"), irq = part("irq");
    const Wire wires[2] = {part("scores"), part("values")}, valids[2] = {part("scores_valid"), part("values_valid")};
    std::deque<uint32_t> words[2];
    size_t sent = 0, sendable = 0;
    int64_t last_beat = 0;
    uint32_t pace = 0;
    bool offering = false, irq_level = false;

    Wire part(const std::string& role) { return simulation.part(role); }
    int delay() { return pace ? random() % (pace + 1) : 0; }
    int64_t clock() const { return simulation.clock; }

    void settle() {
        if (!offering && sent < sendable && !delay()) {
            const uint8_t* beat = &beats[sent * (in_data.size() + 1)];
            memcpy(in_data.bytes, beat, in_data.size());
            const uint8_t flags = beat[in_data.size()];
            in_last.set(bool(flags & LAST)), in_first.set(bool(flags & FIRST)), offering = true;
        }
        if (!offering) in_data.set(random()), in_last.set(random()), in_first.set(random());
        in_valid.set(offering);
        simulation.settle(0);
    }

    void edge() {
        irq_level = irq.get();
        if (offering && in_ready.get()) sent++, offering = false, last_beat = clock();
        for (int wire : {0, 1})
            for (int at = 0; valids[wire].get() && at < wires[wire].size(); at += 4) {
                uint32_t word = 0;
                memcpy(&word, wires[wire].bytes + at, std::min(wires[wire].size() - at, 4));
                words[wire].push_back(word);
            }
        simulation.settle(1);
        simulation.clock++;
    }
};

struct Bus {
    Board& board;
    explicit Bus(Board& board) : board(board) {}
    virtual ~Bus() = default;
    // Make the accesses, or leave them after `most_clocks`. Each that has ended gets an outcome, and is counted.
    virtual void transfer(std::vector<Access>& accesses, size_t& n_ended, int64_t most_clocks = -1) = 0;
    // A clock with no request. In the first clock of a reset, a response may still show.
    virtual void idle(bool may_respond = false) = 0;
};

// Each channel has delays of its own, and carries junk while it is not valid.
struct AxiLite : Bus {
    struct Channel {
        Wire valid, ready;
        std::vector<Wire> payload;
        size_t done = 0;
        int wait = 0;
        bool stalled = false;
        uint64_t held = 0;
    };
    Channel aw, w, ar, b, r;

    Channel channel(const std::string& name, std::vector<std::string> signals) {
        Channel made{board.part(name + "valid"), board.part(name + "ready")};
        for (const auto& signal : signals) made.payload.push_back(board.part(name + signal));
        return made;
    }

    explicit AxiLite(Board& board) : Bus(board) {
        aw = channel("aw", {"addr"}), w = channel("w", {"data", "strb"}), ar = channel("ar", {"addr"});
        b = channel("b", {"resp"}), r = channel("r", {"resp", "data"});
    }

    void offer(Channel& channel, const std::vector<Access*>& accesses) {
        const bool valid = channel.done < accesses.size() && channel.wait-- <= 0;
        channel.valid.set(valid);
        const Access* access = valid ? accesses[channel.done] : nullptr;
        channel.payload[0].set(!valid ? board.random() : &channel == &w ? access->data : access->address);
        if (&channel == &w) channel.payload[1].set(valid ? access->strobes : board.random());
    }

    // `n_requested` accesses have been handed over whole. Returns the one that ends now, if any.
    Access* take(Channel& channel, const std::string& name, size_t n_requested, const std::vector<Access*>& accesses) {
        const bool was_stalled = std::exchange(channel.stalled, false);
        if (!channel.valid.get()) {
            if (was_stalled) throw Fault{name + "VALID falls before the response is taken"};
            return nullptr;
        }
        if (channel.done >= n_requested) throw Fault{name + "VALID is high, but no access is waiting for a response"};
        const uint64_t response = channel.payload[0].get(), value = &channel == &r ? channel.payload[1].get() : 0;
        if (response != OKAY && response != SLVERR) throw Fault{name + "RESP is neither OKAY nor SLVERR"};
        if (was_stalled && channel.held != (response << 32 | value)) throw Fault{"a stalled response changes"};
        if (!channel.ready.get()) {
            channel.stalled = true, channel.held = response << 32 | value, channel.wait--;
            return nullptr;
        }
        channel.wait = board.delay();
        accesses[channel.done]->outcome = {uint32_t(value), response == SLVERR, board.clock()};
        return accesses[channel.done++];
    }

    void transfer(std::vector<Access>& accesses, size_t& n_ended, int64_t most_clocks) override {
        std::vector<Access*> writes, reads;
        for (Access& access : accesses) (access.writes ? writes : reads).push_back(&access);
        // An access that changes nothing goes the other way at the same time.
        Access other{writes.empty(), uint32_t(writes.empty() ? CONTROL : ID), 0, 15};
        if (board.delay()) (other.writes ? writes : reads).push_back(&other);
        for (Channel* each : {&aw, &w, &ar, &b, &r}) each->done = 0, each->wait = board.delay(), each->stalled = false;
        for (int64_t still = 0; (b.done < writes.size() || r.done < reads.size()) && most_clocks--; still++) {
            if (still > board.patience) throw Fault{"an access gets no response"};
            offer(aw, writes), offer(w, writes), offer(ar, reads);
            b.ready.set(b.wait <= 0), r.ready.set(r.wait <= 0);
            board.settle();
            for (Access* ended : {take(b, "B", std::min(aw.done, w.done), writes), take(r, "R", ar.done, reads)})
                if (ended) n_ended += ended != &other, still = 0;
            if (other.outcome.refused) throw Fault{"an access is refused because another came with it"};
            for (Channel* each : {&aw, &w, &ar})
                if (each->valid.get() && each->ready.get()) each->done++, each->wait = board.delay();
            board.edge();
        }
    }

    void idle(bool may_respond) override {
        for (Channel* each : {&aw, &w, &ar}) offer(*each, {});
        for (Channel* each : {&b, &r}) each->ready.set(board.random()), each->stalled = false;
        board.settle();
        if (!may_respond) take(b, "B", 0, {}), take(r, "R", 0, {});
        board.edge();
    }
};

// Between accesses, either CYC or STB may be high alone, as on a shared bus. With no delay, STB never falls.
struct Wishbone : Bus {
    using Bus::Bus;
    const Wire cyc = board.part("cyc"), stb = board.part("stb"), we = board.part("we"), adr = board.part("adr");
    const Wire sel = board.part("sel"), dat_w = board.part("dat_w"), dat_r = board.part("dat_r");
    const Wire ack = board.part("ack");

    void transfer(std::vector<Access>& accesses, size_t& n_ended, int64_t most_clocks) override {
        for (Access& access : accesses) {
            for (int clocks = board.delay(); clocks; clocks--) idle(false);
            const uint64_t junk = board.random();
            for (int64_t still = 0, acknowledged = false; !acknowledged; still++) {
                if (!most_clocks--) return;
                if (still > board.patience) throw Fault{"an access gets no response"};
                cyc.set(1), stb.set(1), we.set(access.writes), adr.set(access.address >> 2);
                sel.set(access.writes ? access.strobes : junk), dat_w.set(access.writes ? access.data : board.random());
                board.settle();
                acknowledged = ack.get();
                access.outcome = {access.writes ? 0 : uint32_t(dat_r.get()), false, board.clock()};
                board.edge();
            }
            n_ended++;
        }
    }

    void idle(bool may_respond) override {
        const int alone = board.random() % 4;
        cyc.set(alone == 1), stb.set(alone == 2);
        for (const Wire& junk : {we, adr, sel, dat_w}) junk.set(board.random());
        board.settle();
        if (!may_respond && ack.get()) throw Fault{"ACK is high without CYC and STB"};
        board.edge();
    }
};

struct Performer {
    Board& board;
    Bus& bus;
    Output outcomes{"outcomes"};

    void idle(int64_t clocks) {
        while (clocks--) bus.idle();
    }

    void run(const std::vector<Operation>& operations) {
        for (auto next = operations.begin(); next != operations.end();) {
            std::vector<Access> accesses;
            for (const auto kind = next->kind; next != operations.end() && next->kind == kind && kind <= READ; next++)
                accesses.push_back({kind == WRITE, next->address, next->data, next->strobes});
            if (accesses.empty()) {
                Outcome outcome = other(*next++);
                outcome.clock = board.clock();
                outcomes.put(&outcome, sizeof outcome);
            } else {
                transfer(accesses);
            }
        }
    }

    void transfer(std::vector<Access>& accesses) {
        size_t n_ended = 0;
        auto record = [&] {
            for (size_t index = 0; index < n_ended; index++) outcomes.put(&accesses[index].outcome, sizeof(Outcome));
        };
        try {
            bus.transfer(accesses, n_ended);
        } catch (const Fault&) {
            record();
            throw;
        }
        record();
    }

    Outcome other(const Operation& operation) {
        size_t n_ended = 0;
        switch (operation.kind) {
            case POLL:
            case AWAIT_IRQ: wait(operation); break;
            case READ_IRQ: idle(2); return {board.irq_level};
            case IDLE: idle(operation.clocks); break;
            case PACE: board.pace = operation.clocks; break;
            case RESET: reset(operation.clocks); break;
            case SEND: board.sendable += operation.data; break;
            case FORGET_WIRES: board.words[0].clear(), board.words[1].clear(); break;
            case BREAK_OFF: {
                std::vector<Access> access = {{operation.strobes != 0, operation.address, 0, operation.strobes}};
                bus.transfer(access, n_ended, operation.clocks);
                break;
            }
            case READ_WIRE: {
                auto& words = board.words[operation.address];
                if (words.empty()) return {0, true};
                const uint32_t word = words.front();
                words.pop_front();
                return {word};
            }
        }
        return {};
    }

    void wait(const Operation& operation) {
        const int64_t start = board.clock();
        std::vector<Access> status = {{false, operation.address}};
        if (operation.kind == AWAIT_IRQ) idle(2);
        for (size_t n_reads = 0;;) {
            const bool is_late = board.clock() - std::max(start, board.last_beat) > operation.clocks;
            operation.kind == POLL ? bus.transfer(status, n_reads) : idle(1);
            if (operation.kind == POLL ? status[0].outcome.value & operation.data : board.irq_level) return;
            if (!is_late) continue;
            const std::string bit = "bit " + std::to_string(__builtin_ctz(operation.data | 1u << 31)) + " of STATUS";
            throw Fault{(operation.kind == POLL ? bit : "irq") + " is still 0 after " +
                        std::to_string(operation.clocks) + " clocks"};
        }
    }

    void reset(int clocks) {
        board.sent = board.sendable, board.offering = false;
        board.reset.set(board.simulation.reset_level);
        for (int clock = 0; clock < clocks; clock++) bus.idle(clock == 0);
        board.reset.set(!board.simulation.reset_level);
    }
};

int main(int argc, char** argv) {
    Simulation simulation(argc, argv);
    Board board{simulation, std::mt19937_64(simulation.seed)};
    std::unique_ptr<Bus> bus;
    if (simulation.given.count("cyc")) bus = std::make_unique<Wishbone>(board);
    else bus = std::make_unique<AxiLite>(board);
    try {
        Performer{board, *bus}.run(load<Operation>("operations"));
    } catch (const Fault& fault) {
        Output("fault").put(fault.text.data(), fault.text.size());
    }
    simulation.design.finish();
}
