// A PicoRV32, its memory, and the core at 0x40000000, on Wishbone.
module system (input clock, reset, output trap);
  wire cyc, stb, we, core_ack;
  wire [3:0] sel;
  wire [31:0] address, write_data, core_data, memory_data;
  wire at_core = address[30];

  reg memory_ack = 0;
  wire memory_enable = cyc && stb && !at_core && !memory_ack;
  always @(posedge clock) memory_ack <= memory_enable;

  picorv32_wb #(.BARREL_SHIFTER(1), .ENABLE_FAST_MUL(1), .ENABLE_DIV(1)) cpu (
    .wb_clk_i(clock), .wb_rst_i(reset), .trap(trap),
    .wbm_cyc_o(cyc), .wbm_stb_o(stb), .wbm_we_o(we), .wbm_sel_o(sel), .wbm_adr_o(address), .wbm_dat_o(write_data),
    .wbm_dat_i(at_core ? core_data : memory_data), .wbm_ack_i(core_ack || memory_ack)
  );

  memory memory (
    .clock(clock), .enable(memory_enable), .write(we ? sel : 4'b0),
    .address(address), .write_data(write_data), .read_data(memory_data)
  );

  // The core's address counts words, and it takes only the low bits that it needs.
  net core (
    .clk(clock), .rst(reset), .irq(),
    .wb_cyc(cyc && at_core), .wb_stb(stb && at_core), .wb_we(we), .wb_sel(sel), .wb_adr(address[31:2]),
    .wb_dat_w(write_data), .wb_dat_r(core_data), .wb_ack(core_ack)
  );
endmodule
