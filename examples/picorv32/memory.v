// 256 KiB of RAM from address 0, a console at 0x10000000, and a register at 0x10000004 that ends the simulation.
module memory (
  input clock, enable,
  input [3:0] write,
  input [31:0] address, write_data,
  output reg [31:0] read_data
);
  reg [31:0] words[0:65535];
  integer lane;
  initial $readmemh("firmware.hex", words);

  always @(posedge clock) if (enable) begin
    read_data <= words[address[17:2]];
    if (address == 32'h1000_0000) $write("%c", write_data[7:0]);
    else if (address == 32'h1000_0004) begin
      $display("exit\t%h", write_data);
      $finish;
    end else
      for (lane = 0; lane < 4; lane = lane + 1)
        if (write[lane]) words[address[17:2]][8*lane +: 8] <= write_data[8*lane +: 8];
  end
endmodule
