// Defines the slots of the bus, and the request that the core sends to the RAM or to a device.
package bus;
    localparam logic [15:0] DEVICES = 16'hFFFF;  // A device's address has these upper bits. Each slot has 4 KiB.
    localparam int SLOTS = 16, CONTROL = SLOTS - 1;

    typedef struct packed {
        logic [31:0] address;
        logic        writes;
        logic [3:0]  bytes;  // Each bit enables one byte of the word.
        logic [31:0] data;
    } request_t;
endpackage
