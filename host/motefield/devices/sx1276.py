"""The Semtech SX1276 in LoRa mode, on a module whose antenna is on PA_BOOST, such as the RFM95."""

from .chip import MS, US, Signal, Surroundings, to_byte
from .lora import LoRaChip, Modem

_FIFO, _MODE, _POINTER, _FLAGS = 0x00, 0x01, 0x0D, 0x12
_TIMEOUT, _RX_DONE, _CRC_ERROR, _HEADER_VALID, _TX_DONE, _CAD_DONE, _CAD_DETECTED = 128, 64, 32, 16, 8, 4, 1
_LORA = 0x80
_MODES = ("sleep", "standby", "standby", "send", "standby", "listen", "listen", "sense")
_SINGLE = 6
_BANDWIDTHS_HZ = {7: 125_000, 8: 250_000, 9: 500_000}
_READ_ONLY = {0x10, *range(0x13, 0x1D), 0x42}
_RESET_REGISTERS = {
    0x01: b"\x09",
    0x06: b"\x6c\x80\x00\x4f\x09\x2b\x20\x00\x80",
    0x1D: b"\x72\x70\x64\x00\x08\x01\xff",
    0x31: b"\xc3\x00\x27",
    0x36: b"\x03\x0a\x00\x12\x00\x1d",
    0x42: b"\x12",
    0x4D: b"\x84",
}


class Sx1276(LoRaChip):
    BOOT_NS = 5 * MS

    def __init__(self, world: Surroundings) -> None:
        super().__init__(world)
        self._boot()

    def pin_read(self, role: str) -> int:
        shown = (_RX_DONE, _TX_DONE, _CAD_DONE, 0)[self._registers[0x40] >> 6]
        return int(self.powered and bool(self._registers[_FLAGS] & shown))

    def transfer(self, sent: bytes) -> bytes:
        answer = bytearray(len(sent))
        if self.responsive and sent:
            address = sent[0] & 0x7F
            for index in range(1, len(sent)):
                if sent[0] & 0x80:
                    self._write(address, sent[index])
                else:
                    answer[index] = self._read(address)
                address = (address + 1) & 0x7F if address != _FIFO else _FIFO
        return bytes(answer)

    def _boot(self) -> None:
        self.mode = "standby"
        self._fifo = bytearray(256)
        self._registers = bytearray(128)
        for start, values in _RESET_REGISTERS.items():
            self._registers[start : start + len(values)] = values

    def _advance(self) -> int:
        pointer = self._registers[_POINTER]
        self._registers[_POINTER] = (pointer + 1) % 256
        return pointer

    def _read(self, address: int) -> int:
        if address == _FIFO:
            return self._fifo[self._advance()]
        if address == 0x18:
            return 0x0F if self._receiving() else 0x10
        return self._registers[address]

    def _write(self, address: int, value: int) -> None:
        if address == _FIFO and self.mode != "standby":
            self.refused.append(f"filling the FIFO in {self.mode} mode")
        elif address == _FIFO:
            self._fifo[self._advance()] = value
        elif address == _MODE:
            self._set_mode(value)
        elif address == _FLAGS:
            self._registers[_FLAGS] &= ~value
        elif address not in _READ_ONLY:
            self._registers[address] = value

    def _set_mode(self, value: int) -> None:
        old = self._registers[_MODE]
        if (old ^ value) & _LORA and old & 7 and value & 7:
            self.refused.append("switching LoRa on or off outside sleep")
            value ^= _LORA
        mode = _MODES[value & 7]
        if not value & _LORA and mode not in ("sleep", "standby"):
            self.refused.append(f"{mode} outside LoRa mode")
            return
        self._registers[_MODE] = value
        if old & 7 == value & 7:
            return
        start = self._registers[0x0E]
        payload: bytes | None = bytes((self._fifo * 2)[start : start + self._registers[0x22]])
        if mode == "send" and not self._registers[0x09] & 0x80:
            self.refused.append("sending on RFO, which has no antenna")
            payload = None
        if mode == "sleep":
            self._fifo = bytearray(256)
        self._enter(mode, 100 * US, payload)
        if value & 7 == _SINGLE and self.mode == "listen":
            symbols = (self._registers[0x1E] & 3) << 8 | self._registers[0x1F]
            self._after(symbols * self._modem().symbol_ns, self._time_out)

    def _time_out(self) -> None:
        if not self._receiving():
            self._enter("standby")
            self._raise(_TIMEOUT)

    def _raise(self, flags: int) -> None:
        if self.mode == "standby":
            self._registers[_MODE] = self._registers[_MODE] & ~7 | 1
        self._registers[_FLAGS] |= flags & ~self._registers[0x11]
        if self.pin_read("irq"):
            self.world.wake()

    def _ended(self, activity: str, detected: bool = False) -> None:
        self._raise(_TX_DONE if activity == "send" else _CAD_DONE | _CAD_DETECTED * detected)

    def _hear(self, signal: Signal, level_dbm: float, snr_db: float) -> None:
        if self.mode != "listen":
            return
        registers = self._registers
        registers[0x10], registers[0x13], registers[0x1C] = registers[0x0F], len(signal.payload), 0x40
        for index, byte in enumerate(signal.payload, registers[0x10]):
            self._fifo[index % 256] = byte
        rssi_dbm, registers[0x19] = self._measure(level_dbm, snr_db)
        above_db = rssi_dbm + (157 if self._modem().frequency_hz > 525_000_000 else 164)
        registers[0x1A] = to_byte(
            (above_db + 0.47) * 16 / 17
        )  # 0.47 is what Semtech's shift drops, on average
        if registers[_MODE] & 7 == _SINGLE:
            self._enter("standby")
        self._raise(_RX_DONE | _HEADER_VALID | _CRC_ERROR * (self.fault == "corrupt"))

    def _modem(self) -> Modem:
        registers = self._registers
        amplifier, sync = registers[0x09], registers[0x39]
        if amplifier & 0x80:
            power_dbm = (amplifier & 15) + (5.0 if registers[0x4D] & 7 == 7 else 2.0)
        else:
            power_dbm = (amplifier & 15) + 0.6 * (amplifier >> 4) - 4.2
        return Modem(
            frequency_hz=round(int.from_bytes(registers[0x06:0x09]) * 32_000_000 >> 19, -3),
            bandwidth_hz=_BANDWIDTHS_HZ.get(registers[0x1D] >> 4, 0),
            sf=registers[0x1E] >> 4,
            coding_rate=(registers[0x1D] >> 1 & 7) + 4,
            ldro=bool(registers[0x26] & 8),
            preamble=int.from_bytes(registers[0x20:0x22]),
            implicit_header=bool(registers[0x1D] & 1),
            crc=bool(registers[0x1E] & 4),
            inverted_iq=bool(registers[0x33] & 0x40),
            sync_word=(sync & 0xF0) << 8 | (sync & 15) << 4 | 0x0404,
            power_dbm=power_dbm,
        )
