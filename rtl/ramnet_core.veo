// Paste this into your module, and drive the inputs.
wire ramnet_core_aclk;  // input
wire ramnet_core_aresetn;  // input
wire [63:0] ramnet_core_s_axis_tdata;  // input
wire ramnet_core_s_axis_tvalid;  // input
wire ramnet_core_s_axis_tready;  // output
wire ramnet_core_s_axis_tlast;  // input
wire [63:0] ramnet_core_m_axis_tdata;  // output
wire ramnet_core_m_axis_tvalid;  // output
wire ramnet_core_m_axis_tready;  // input
wire ramnet_core_m_axis_tlast;  // output
wire [7:0] ramnet_core_m_axis_tkeep;  // output

ramnet_core ramnet_core_instance (
  .aclk(ramnet_core_aclk),
  .aresetn(ramnet_core_aresetn),
  .s_axis_tdata(ramnet_core_s_axis_tdata),
  .s_axis_tvalid(ramnet_core_s_axis_tvalid),
  .s_axis_tready(ramnet_core_s_axis_tready),
  .s_axis_tlast(ramnet_core_s_axis_tlast),
  .m_axis_tdata(ramnet_core_m_axis_tdata),
  .m_axis_tvalid(ramnet_core_m_axis_tvalid),
  .m_axis_tready(ramnet_core_m_axis_tready),
  .m_axis_tlast(ramnet_core_m_axis_tlast),
  .m_axis_tkeep(ramnet_core_m_axis_tkeep)
);
