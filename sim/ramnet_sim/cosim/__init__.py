"""Co-simulation. A stimulus `plan` is driven by one of two `benches`, and the `judge` checks what that recorded."""
