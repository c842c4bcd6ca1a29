// Gives the two decoders the words of words.hex, and prints each symbol and each message that they make.
module decoders_tb;
    import hqc_pkg::*;

    logic clk = 0, ready, takes = 0, valid, is_decoded;
    wipe_t wipe = '{active: 1, row: 0};
    level_t level;
    logic [1:0] index = 0;
    logic [7:0] symbol;
    word_t word, next, decoded;
    int file, level_index, words;

    hqc_reed_muller inner (.clk, .clears(wipe.active), .level, .ready, .takes, .word, .valid, .symbol);
    hqc_reed_solomon outer (.clk, .wipe, .level, .takes(valid), .symbol, .is_decoded, .index, .word(decoded));

    initial forever #5 clk = !clk;

    always @(posedge clk) if (valid && !wipe.active) $display("symbol %h", symbol);

    initial begin
        file = $fopen("words.hex", "r");
        while ($fscanf(file, "%d %d", level_index, words) == 2) begin
            level = level_t'(level_index);
            for (int row = 0; row < 64; row++) begin
                wipe = '{active: 1, row: 6'(row)};
                @(negedge clk);
            end
            wipe.active = 0;
            repeat (words) begin
                if ($fscanf(file, "%h", next) != 1) $fatal(1, "words.hex is cut short");
                while (!ready) @(negedge clk);
                {word, takes} = {next, 1'b1};
                @(negedge clk);
                takes = 0;
            end
            while (!is_decoded) @(negedge clk);
            for (int i = 0; i < int'(message_bytes(level)) / 8; i++) begin
                index = 2'(i);
                @(negedge clk);
                $display("message %h", decoded);
            end
        end
        $finish;
    end
endmodule
