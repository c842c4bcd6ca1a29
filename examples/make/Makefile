# hqc generate kem --level 1 --out kem && make run
KEM ?= kem
BOARD := ../board

CC := arm-none-eabi-gcc
CPU := -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16
CFLAGS ?= -std=c99 -O2 -Wall -Wextra -Werror -ffunction-sections -fdata-sections
LDFLAGS := -nostartfiles -T $(BOARD)/board.ld -Wl,--gc-sections

SOURCES := main.c $(BOARD)/board.c $(wildcard $(KEM)/*.c $(KEM)/*.S)

# It is always rebuilt, since KEM may name another folder than last time.
firmware.elf: $(KEM)/manifest.json
	$(CC) $(CPU) $(CFLAGS) -I$(KEM) -I$(BOARD) $(SOURCES) $(LDFLAGS) -o $@

$(KEM)/manifest.json:
	$(error There is no KEM in $(KEM). Make one with: hqc generate kem --level 1 --out $(KEM))

.PHONY: firmware.elf run clean
run: firmware.elf
	qemu-system-arm -M mps2-an386 -display none -semihosting -kernel $<

clean:
	$(RM) firmware.elf
