// Tells whether a 2 x 2 picture has its stripes across (0) or down (1). A `start` pulse begins; `done` follows when
// the four nodes have been read, one a clock. Its handshake is none of ramnet's: stripes.toml describes it.
module stripes (
  input clk, start,
  input [31:0] pixels,  // top left in the lowest byte, then top right, bottom left, bottom right
  output reg done = 0,
  output reg [1:0] across, down,
  output answer
);
  localparam [3:0] SAME = 4'b1001;  // The table of a node that votes when its two wires agree.

  reg [3:0] bright;
  reg [2:0] node = 4;

  always @(posedge clk) begin
    done <= node == 3;
    if (node < 4) node <= node + 1;
    case (node)
      0: across <= across + SAME[{bright[1], bright[0]}];
      1: across <= across + SAME[{bright[3], bright[2]}];
      2: down <= down + SAME[{bright[2], bright[0]}];
      3: down <= down + SAME[{bright[3], bright[1]}];
    endcase
    if (start) begin
      bright <= {pixels[31:24] > 8'd127, pixels[23:16] > 8'd127, pixels[15:8] > 8'd127, pixels[7:0] > 8'd127};
      {node, across, down} <= 0;
    end
  end

  assign answer = down > across;  // The lower class index wins a tie.
endmodule
