// Stands in for the user's own source, and gives a design its steps at a steady pace.

struct Source {
    std::string steps;
    long step_clocks, clocks = -4000;  // The design has then come out of reset.
    size_t next = 0;

    // The file has the packed steps, of STEP_BYTES each. The argument is the clocks for each.
    Source(const std::string& file, double, long step_clocks) : steps(file), step_clocks(step_clocks) {}

    bool is_playing() const { return next < steps.size(); }

    void clock(Vtop& top) {
        top.step_valid = ++clocks >= step_clocks && is_playing();
        if (!top.step_valid) return;
        memcpy(&top.step, steps.data() + next, STEP_BYTES);
        next += STEP_BYTES, clocks = 0;
    }
};
