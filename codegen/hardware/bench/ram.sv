// The RAM serves every address that no device has. Both ports answer in one cycle, and never wait for each other.
// It is read from before.hex and written to after.hex.
module ram (
    input  logic          clk,
    input  logic          fetches,
    input  logic [31:0]   fetch_address,
    output logic [31:0]   fetched,
    input  logic          selected,
    input  bus::request_t request,
    output logic [31:0]   answer
);
    logic [31:0] words[logic [29:0]];
    logic [31:0] word, mask;

    initial $readmemh("before.hex", words);
    final $writememh("after.hex", words);

    always_comb for (int n = 0; n < 32; n++) mask[n] = request.bytes[n/8];

    always @(posedge clk) begin
        if (fetches) fetched <= words[fetch_address[31:2]];
        if (selected) begin
            word = words[request.address[31:2]];
            answer <= word;
            if (request.writes) words[request.address[31:2]] = word & ~mask | request.data & mask;
        end
    end
endmodule
