/* Classifies rows with the core, loads a second model into it, and classifies them again.
 * The first few answers are also worked out by the exported C model, to compare the clocks. */
#include "net_driver.h"
#include "net_update.h"

#include "first.h"
#include "rows.h" /* ROWS, and rows[ROWS][NET_DEVICE_INPUTS] */
#include "second.h"

#define SOFTWARE_ROWS 5
#define CORE ((void *)0x40000000)
#define CONSOLE (*(volatile uint32_t *)0x10000000)

/* All that the driver needs to know about this system. */
static uint32_t read_register(void *base, uint32_t offset) { return ((volatile uint32_t *)base)[offset / 4]; }
static void write_register(void *base, uint32_t offset, uint32_t value) { ((volatile uint32_t *)base)[offset / 4] = value; }

static uint32_t clocks(void) {
    uint32_t count;
    __asm__ volatile("rdcycle %0" : "=r"(count) : : "memory");
    return count;
}

static void print(const char *text) {
    while (*text) CONSOLE = (uint8_t)*text++;
    CONSOLE = '\t';
}

static void print_number(uint32_t number) {
    int shift;
    for (shift = 28; shift >= 0; shift -= 4) CONSOLE = "0123456789abcdef"[number >> shift & 15];
    CONSOLE = '\t';
}

static void end_line(void) { CONSOLE = '\n'; }

/* `image` is that of the loaded model, or NULL for the one that the core was generated from. */
static int classify_rows(const net_device *core, const uint8_t *image, size_t (*in_software)(const net_device_input *)) {
    net_device_model model;
    size_t row, score;
    if (net_device_identify(core, &model)) return 1;
    print("model"), print(model.hash), end_line();
    for (row = 0; row < ROWS; row++) {
        net_device_result result;
        const uint32_t start = clocks();
        const int failed = net_device_classify(core, rows[row], &result);
        const uint32_t middle = clocks();
        const size_t decision = row < SOFTWARE_ROWS ? in_software(rows[row]) : 0;
        const uint32_t end = clocks();
        if (failed) return 1;
        if (row < SOFTWARE_ROWS) {
            if (decision != result.decision) return 1;
            print("software"), print_number(end - middle), end_line();
        }
        print("row"), print_number(middle - start);
        print(image ? net_device_image_label(image, sizeof net_update, result.decision) : net_device_label(result.decision));
        for (score = 0; score < NET_DEVICE_SCORES; score++) print_number((uint32_t)result.scores[score]);
        end_line();
    }
    return 0;
}

int main(void) {
    net_device core;
    uint32_t start, end;
    if (net_device_open(&core, read_register, write_register, CORE)) return 1;
    if (classify_rows(&core, NULL, first_classify)) return 2;
    if (net_device_load(&core, net_update, sizeof net_update - 1) != NET_DEVICE_DAMAGED_IMAGE) return 3;
    start = clocks();
    if (net_device_load(&core, net_update, sizeof net_update)) return 4;
    end = clocks();
    print("load"), print_number(end - start), end_line();
    return classify_rows(&core, net_update, second_classify) ? 5 : 0;
}
