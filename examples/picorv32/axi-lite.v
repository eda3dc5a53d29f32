// A PicoRV32, its memory, and the core at 0x40000000, on AXI4-Lite.
module system (input clock, reset, output trap);
  wire awvalid, wvalid, bready, arvalid, rready;
  wire core_awready, core_wready, core_bvalid, core_arready, core_rvalid;
  wire [3:0] wstrb;
  wire [31:0] address, wdata, core_data, memory_data;
  // This CPU makes one access at a time, and holds its address on both channels until the response.
  wire at_core = address[30];

  reg memory_bvalid = 0, memory_rvalid = 0;
  wire memory_write = awvalid && wvalid && !at_core && !memory_bvalid;
  wire memory_read = arvalid && !at_core && !memory_rvalid;
  always @(posedge clock) begin
    memory_bvalid <= !reset && (memory_write || memory_bvalid && !bready);
    memory_rvalid <= !reset && (memory_read || memory_rvalid && !rready);
  end

  picorv32_axi #(.BARREL_SHIFTER(1), .ENABLE_FAST_MUL(1), .ENABLE_DIV(1)) cpu (
    .clk(clock), .resetn(!reset), .trap(trap),
    .mem_axi_awvalid(awvalid), .mem_axi_awready(at_core ? core_awready : memory_write), .mem_axi_awaddr(address),
    .mem_axi_wvalid(wvalid), .mem_axi_wready(at_core ? core_wready : memory_write),
    .mem_axi_wdata(wdata), .mem_axi_wstrb(wstrb),
    .mem_axi_bvalid(core_bvalid || memory_bvalid), .mem_axi_bready(bready),
    .mem_axi_arvalid(arvalid), .mem_axi_arready(at_core ? core_arready : memory_read),
    .mem_axi_rvalid(core_rvalid || memory_rvalid), .mem_axi_rready(rready),
    .mem_axi_rdata(at_core ? core_data : memory_data)
  );

  memory memory (
    .clock(clock), .enable(memory_write || memory_read), .write(memory_write ? wstrb : 4'b0),
    .address(address), .write_data(wdata), .read_data(memory_data)
  );

  // The core takes only the low address bits that it needs.
  net core (
    .aclk(clock), .aresetn(!reset), .irq(),
    .s_axil_awvalid(awvalid && at_core), .s_axil_awready(core_awready), .s_axil_awaddr(address),
    .s_axil_wvalid(wvalid && at_core), .s_axil_wready(core_wready), .s_axil_wdata(wdata), .s_axil_wstrb(wstrb),
    .s_axil_bvalid(core_bvalid), .s_axil_bready(bready), .s_axil_bresp(),
    .s_axil_arvalid(arvalid && at_core), .s_axil_arready(core_arready), .s_axil_araddr(address),
    .s_axil_rvalid(core_rvalid), .s_axil_rready(rready), .s_axil_rdata(core_data), .s_axil_rresp()
  );
endmodule
