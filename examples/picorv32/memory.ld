/* Everything is in one RAM from address 0, where the CPU starts. */
ENTRY(_start)
SECTIONS {
    /DISCARD/ : { *(.eh_frame*) }
    . = 0;
    .text : { KEEP(*(.start)) *(.text*) *(.rodata* .srodata*) *(.data* .sdata* .bss* .sbss*) }
}
