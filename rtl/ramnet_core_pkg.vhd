-- Declares ramnet_core.v to VHDL, for a tool that mixes the two languages.
library ieee;
use ieee.std_logic_1164.all;

package ramnet_core_pkg is
  constant ramnet_core_latency : natural := 3;
  constant ramnet_core_interval : natural := 1;

  component ramnet_core is
    port (
      aclk : in std_logic;
      aresetn : in std_logic;
      s_axis_tdata : in std_logic_vector(63 downto 0);
      s_axis_tvalid : in std_logic;
      s_axis_tready : out std_logic;
      s_axis_tlast : in std_logic;
      m_axis_tdata : out std_logic_vector(63 downto 0);
      m_axis_tvalid : out std_logic;
      m_axis_tready : in std_logic;
      m_axis_tlast : out std_logic;
      m_axis_tkeep : out std_logic_vector(7 downto 0)
    );
  end component;
end package;
