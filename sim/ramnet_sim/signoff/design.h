// Stands in for cosim/design.h, and simulates a netlist of AND gates, so that no mutant has to be compiled.
//
// Each bit of a 128-bit word is a mutant of its own. The harness sees the first. The others get the same inputs, and
// `differences` has the first clock on which each differs from the first in each group of observed signals, or -1.
// `disturbed` has a word for each register, with the mutants in which it ever differed.
// gate_harness.py writes the files `netlist` and `mutants`.

using Word = uint64_t __attribute__((vector_size(16)));
using Literals = std::vector<uint32_t>;

static bool bit_of(Word word, int place) { return word[place / 64] >> place % 64 & 1; }

struct Design {
    struct Gate {
        uint32_t a, b;
    };
    struct Mutant {
        uint32_t literal, replacement;
        Word mask;
    };
    struct Port {
        Literals literals;
        std::vector<uint8_t> bytes;
    };
    struct Group {
        Literals literals;
        Word differed;
        std::vector<int64_t> clocks;
    };

    std::ifstream file{"netlist"};
    // The nodes are in this order: the constant, the inputs, the registers and the gates.
    uint32_t first_register = number(), first_gate = number();
    const Literals next = literals(), gates = literals();
    std::map<std::string, Port> inputs = ports(), outputs = ports();
    std::vector<Group> groups = std::vector<Group>(number());
    std::vector<Word> values = std::vector<Word>(first_gate + gates.size());
    std::vector<Word> state = std::vector<Word>(next.size()), disturbed = state;
    std::vector<Mutant> mutants;
    int64_t clock = 0;

    Design(Arguments&, uint64_t) {
        for (const auto [literal, replacement] : load<Gate>("mutants")) {
            const int place = mutants.size();
            mutants.push_back({literal, replacement, Word{}});
            mutants.back().mask[place / 64] = uint64_t(1) << place % 64;
        }
        std::sort(mutants.begin(), mutants.end(), [](auto& a, auto& b) { return a.literal < b.literal; });
        for (Group& group : groups) group = {literals(), Word{}, std::vector<int64_t>(mutants.size(), -1)};
        set(0, Word{});
    }

    uint32_t number() {
        uint32_t read;
        return file >> read, read;
    }

    Literals literals() {
        Literals read(number());
        for (uint32_t& literal : read) literal = number();
        return read;
    }

    std::map<std::string, Port> ports() {
        std::map<std::string, Port> read;
        std::string name;
        for (uint32_t count = number(); count-- && file >> name;) {
            read[name].literals = literals();
            read[name].bytes.resize((read[name].literals.size() + 7) / 8);
        }
        return read;
    }

    Wire named(const std::string& name) {
        Port& port = inputs.count(name) ? inputs[name] : outputs[name];
        return {port.bytes.data(), int(port.literals.size())};
    }

    void set(uint32_t literal, Word word) { values[literal] = word, values[literal + 1] = ~word; }

    // The outputs are only up to date while the clock is low.
    void set_clock(int level) {
        if (level) {
            for (size_t index = 0; index < next.size(); index++) state[index] = values[next[index]];
            if (mutants.size() > 1)
                for (size_t index = 0; index < next.size(); index++) disturbed[index] |= unlike_the_first(next[index]);
            clock++;
            return;
        }
        for (const auto& [name, port] : inputs)
            for (size_t bit = 0; bit < port.literals.size(); bit++)
                set(port.literals[bit], values[port.bytes[bit / 8] >> bit % 8 & 1]);
        for (size_t index = 0; index < state.size(); index++) set(first_register + 2 * index, state[index]);
        evaluate();
        for (auto& [name, port] : outputs) {
            std::fill(port.bytes.begin(), port.bytes.end(), 0);
            for (size_t bit = 0; bit < port.literals.size(); bit++)
                port.bytes[bit / 8] |= bit_of(values[port.literals[bit]], 0) << bit % 8;
        }
        if (mutants.size() > 1)
            for (Group& group : groups) compare(group);
    }

    void evaluate() {
        Word* const words = values.data();
        const uint32_t* gate = gates.data();
        uint32_t literal = first_gate;
        auto evaluate_up_to = [&](uint32_t last) {
            for (; literal <= last; literal += 2, gate += 2) {
                const Word word = words[gate[0]] & words[gate[1]];
                words[literal] = word, words[literal + 1] = ~word;
            }
        };
        for (const Mutant& mutant : mutants) {
            evaluate_up_to(mutant.literal);
            set(mutant.literal, words[mutant.literal] & ~mutant.mask | words[mutant.replacement] & mutant.mask);
        }
        evaluate_up_to(values.size() - 2);
    }

    Word unlike_the_first(uint32_t literal) const { return values[literal ^ bit_of(values[literal], 0)]; }

    void compare(Group& group) {
        Word differs{};
        for (const uint32_t literal : group.literals) differs |= unlike_the_first(literal);
        const Word is_new = differs & ~group.differed;
        group.differed |= differs;
        for (size_t place = 0; (is_new[0] | is_new[1]) && place < mutants.size(); place++)
            if (bit_of(is_new, place)) group.clocks[place] = clock;
    }

    void record(int64_t, int) {}

    bool has_stopped() const { return false; }

    void finish() {
        Output("disturbed").put(disturbed.data(), sizeof(Word) * disturbed.size());
        Output differences("differences");
        for (const Group& group : groups) differences.put(group.clocks.data(), 8 * group.clocks.size());
    }
};
