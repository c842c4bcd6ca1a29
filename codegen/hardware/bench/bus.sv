// What the core asks of the RAM or a device.
package bus;
    localparam logic [15:0] DEVICES = 16'hFFFF;  // the top half of their addresses; each slot has 4 KiB
    localparam int SLOTS = 16, CONTROL = SLOTS - 1;

    typedef struct packed {
        logic [31:0] address;
        logic        writes;
        logic [3:0]  bytes;  // those of the word that take part
        logic [31:0] data;
    } request_t;
endpackage
