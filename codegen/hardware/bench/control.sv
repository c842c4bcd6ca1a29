// Counts cycles, and ends the simulation with a line for simulator.py. boot.S writes its registers.
module control (
    input  logic          clk,
    input  logic          selected,
    input  bus::request_t request,
    output logic          ready,
    output logic [31:0]   answer
);
    localparam logic [11:0] START = 12'hFF0, RETURNED = 12'hFF4, CAUSE = 12'hFF8, TRAPPED = 12'hFFC;

    longint cycles = 0;
    logic [31:0] cause;

    assign ready = 1;

    always @(posedge clk) begin
        cycles <= cycles + 1;
        answer <= cycles[31:0];  // A load gives the cycles since the call began.
        if (selected && request.writes)
            case (request.address[11:0])
                START: cycles <= 1;
                CAUSE: cause <= request.data;
                RETURNED: begin
                    $display("outcome: returned %0d %0d", cycles, request.data);
                    $finish;
                end
                TRAPPED: begin
                    $display("outcome: trapped %0d %0d", request.data, cause);
                    $finish;
                end
                default: ;
            endcase
    end
endmodule
