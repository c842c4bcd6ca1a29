// Resets the system, and clocks it until it finishes.
#include "Vtop.h"
#include "verilated.h"

int main(int argc, char **argv)
{
    VerilatedContext context;
    context.commandArgs(argc, argv);
    Vtop system(&context);
    for (unsigned long long edge = 0; !context.gotFinish(); edge++) {
        system.rst_n = edge < 1 || edge > 4; // The core resets on a falling edge, so this starts high.
        system.clk = edge & 1;
        system.eval();
    }
    system.final();
}
