// One or two INMP441 microphones on an I2S bus, written from the data sheet (DS-INMP441-00, revision 1.1).
// They know nothing of the design but its pins, and end the simulation if it breaks the data sheet's limits.

struct Source {
    double clock_ns;
    size_t n_channels;
    std::vector<int32_t> words;  // For each frame from the first after start-up, a word for each microphone.

    long rises = 0, since_rise = 0, since_edge = 0;
    long frame = -1;
    int place = -1;  // The rising edges since the one that saw WS change, or -1 if none has.
    bool sck = false, ws = false, seen_ws = false;
    uint32_t floating = 1;

    // The file has the 32-bit words. The argument is the number of microphones.
    Source(const std::string& file, double clock_hz, long microphones)
        : clock_ns(1e9 / clock_hz), n_channels(microphones), words(file.size() / 4) {
        memcpy(words.data(), file.data(), 4 * words.size());
    }

    bool is_playing() const { return frame < static_cast<long>(words.size() / n_channels); }

    void clock(Vtop& top) {
        since_rise++, since_edge++;
        if (top.sck != sck) {
            require(!rises || since_edge * clock_ns >= 50, "SCK is high or low for less than 50 ns");
            since_edge = 0, sck = top.sck;
            if (sck) rise();
            else top.sd = output();
        }
        require(top.ws == ws || since_rise * clock_ns >= 20, "WS changes less than 20 ns after SCK rises");
        ws = top.ws;
    }

    void rise() {
        require(!rises || (since_rise * clock_ns >= 312 && since_rise * clock_ns <= 2000), "SCK is outside 0.5 to 3.2 MHz");
        if (ws != seen_ws) {
            require(place < 0 || place == 31, "a word does not last 32 periods of SCK");
            place = 0, seen_ws = ws;
            if (!ws && rises >= 1 << 18) frame++;  // Until then, the output is zero.
        } else if (place >= 0) {
            place++;
        }
        rises++, since_rise = 0;
    }

    // The top bit follows the edge that saw WS change. Outside a microphone's 24 bits SD floats, and may read as anything.
    bool output() {
        if (place < 0 || place >= 24 || seen_ws >= n_channels) return (floating = floating * 1664525 + 1013904223) >> 31;
        return frame >= 0 && is_playing() && words[frame * n_channels + seen_ws] >> (23 - place) & 1;
    }

    static void require(bool condition, const char* fault) {
        if (!condition) fprintf(stderr, "the microphone cannot work: %s\n", fault), exit(1);
    }
};
