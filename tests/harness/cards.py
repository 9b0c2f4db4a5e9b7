"""Cards for a Machine. Keyword arguments replace any setting of Gpu.

The four real ones have the figures, and refuse the fields, that nvidia-smi shows in the captures of
utkuozdemir/nvidia_gpu_exporter (MIT). Energy and NVLink traffic are not in the captures, and serial
numbers are masked there, so those are made up.
"""

from harness.scenario import MIB, PLAIN_FIGURES, Gpu, Mig, Throttle

WDDM = 0


def _card(loaded, constants, moving, overrides):
    """`moving` holds (idle, loaded) pairs."""
    gpu = Gpu(
        energy_mj=86_400_000_000,
        compute_mode=0,
        decoder_percent=0,
        display_mode=1,  # nvidia-smi's display_attached
        pcie_width=16,
        max_pcie_width=16,
        throttle_reasons=0 if loaded else Throttle.IDLE,
        **constants,
        **{key: pair[loaded] for key, pair in moving.items()},
    )
    gpu.sm_clock_mhz = gpu.graphics_clock_mhz
    gpu.max_sm_clock_mhz = gpu.max_graphics_clock_mhz
    # Whoever sets the power means both readings.
    if "power_mw" in overrides:
        gpu.instant_power_mw = None
    gpu.enforced_limit_mw = overrides.get("power_limit_mw", gpu.power_limit_mw)
    return gpu.set(**overrides)


def h100(loaded=False, **overrides):
    constants = dict(
        name="NVIDIA H100 80GB HBM3", serial="1650000000017", architecture=9,
        pci_device_id=0x233010DE, pci_subsystem_id=0x16C110DE, compute_major=9, compute_minor=0,
        memory_total_bytes=81559 * MIB, memory_reserved_bytes=479 * MIB,
        bar1_total_bytes=131072 * MIB, encoder_percent=0, pstate=0, power_limit_mw=700_000,
        min_limit_mw=200_000, max_limit_mw=700_000,
        memory_clock_mhz=2619, max_graphics_clock_mhz=1980, max_memory_clock_mhz=2619,
        max_video_clock_mhz=1545, pcie_generation=5, max_pcie_generation=5, nvlink_count=18,
        ecc_corrected=0, ecc_uncorrected=0, lifetime_ecc_corrected=0, lifetime_ecc_uncorrected=0,
        persistence_mode=1, display_active=0, mig_mode=0, max_mig_devices=7,
    )  # fmt: skip
    moving = dict(
        memory_used_bytes=(0, 19818 * MIB), bar1_used_bytes=(MIB, 19819 * MIB),
        util_percent=(0, 100), memory_util_percent=(0, 11), temperature_c=(41, 59),
        power_mw=(69_850, 631_950), instant_power_mw=(69_620, 625_680),
        graphics_clock_mhz=(345, 1980), video_clock_mhz=(765, 1545),
        pcie_tx_kib_s=(352, 3092), pcie_rx_kib_s=(329, 6346),
        nvlink_tx_kib_s=(0, 1_800_000), nvlink_rx_kib_s=(0, 2_700_000),
    )  # fmt: skip
    return _card(loaded, constants, moving, overrides)


# Slices: (profile, memory, BAR1, memory used when idle, all in MiB; multiprocessors)
_H100_PROFILES = {
    1: ("1g.10gb", 9984, 6184, 9, 16),
    2: ("2g.20gb", 20096, 12369, 17, 32),
    3: ("3g.40gb", 40448, 24739, 26, 60),
}


def h100_instance(slices, slot, gpu_instance, **overrides):
    profile, memory_mib, bar1_mib, used_mib, multiprocessors = _H100_PROFILES[slices]
    return Mig(
        name=f"NVIDIA H100 80GB HBM3 MIG {profile}",
        memory_total_bytes=memory_mib * MIB,
        memory_used_bytes=used_mib * MIB,
        bar1_total_bytes=bar1_mib * MIB,
        bar1_used_bytes=0,
        slot=slot,
        gpu_instance=gpu_instance,
        multiprocessors=multiprocessors,
        slices=slices,
    ).set(**overrides)


def h100_mig(loaded=False, **overrides):
    """Split 3 + 2 + 1 + 1. The load is on the first instance."""
    moving = dict(
        memory_used_bytes=(59 * MIB, 11125 * MIB), temperature_c=(42, 53),
        power_mw=(71_150, 433_780), pcie_tx_kib_s=(359, 9139), pcie_rx_kib_s=(329, 19191),
    )  # fmt: skip
    values = {key: pair[loaded] for key, pair in moving.items()}
    values |= dict(mig_mode=1, bar1_used_bytes=81081 * MIB, nvlink_count=None)
    if "power_mw" not in overrides:
        values["instant_power_mw"] = (70_720, 447_350)[loaded]
    gpu = h100(loaded, **values | overrides)
    for slot, (slices, gpu_instance) in enumerate([(3, 2), (2, 3), (1, 9), (1, 10)]):
        gpu.add_instance(h100_instance(slices, slot, gpu_instance))
    if loaded:
        gpu.instances[0].memory_used_bytes = 11091 * MIB
    return gpu


def rtx_4080_super(loaded=False, **overrides):
    """On a Linux desktop. The load is a video encoder."""
    constants = dict(
        name="NVIDIA GeForce RTX 4080 SUPER", architecture=8,
        pci_device_id=0x270210DE, pci_subsystem_id=0x51101462, compute_major=8, compute_minor=9,
        memory_total_bytes=16376 * MIB, memory_reserved_bytes=434 * MIB,
        bar1_total_bytes=16384 * MIB, shutdown_c=101, slowdown_c=96, fan_percent=0,
        min_limit_mw=150_000, max_limit_mw=400_000,
        power_limit_mw=320_000, max_graphics_clock_mhz=3165, max_memory_clock_mhz=11501,
        max_video_clock_mhz=2415, max_pcie_generation=4, persistence_mode=0, display_active=1,
    )  # fmt: skip
    moving = dict(
        memory_used_bytes=(596 * MIB, 1474 * MIB), bar1_used_bytes=(30 * MIB, 35 * MIB),
        util_percent=(0, 7), memory_util_percent=(23, 2), encoder_percent=(0, 72),
        temperature_c=(43, 46), pstate=(8, 2),
        power_mw=(26_200, 84_240), instant_power_mw=(28_770, 86_410),
        graphics_clock_mhz=(210, 2805), memory_clock_mhz=(405, 11251), video_clock_mhz=(1185, 2145),
        pcie_generation=(1, 4), pcie_tx_kib_s=(488, 174_169), pcie_rx_kib_s=(537, 1_436_230),
    )  # fmt: skip
    return _card(loaded, constants, moving, overrides)


def rtx_2080_super_wddm(loaded=False, **overrides):
    """On a Windows desktop, where the memory of processes is withheld. The load is an encoder."""
    constants = dict(
        name="NVIDIA GeForce RTX 2080 SUPER", architecture=6,
        pci_device_id=0x1E8110DE, pci_subsystem_id=0x40051458, compute_major=7, compute_minor=5,
        memory_total_bytes=8192 * MIB, memory_reserved_bytes=205 * MIB,
        bar1_total_bytes=256 * MIB, bar1_used_bytes=229 * MIB, shutdown_c=100, slowdown_c=97,
        min_limit_mw=105_000, max_limit_mw=350_000,
        fan_percent=38, power_limit_mw=250_000, max_graphics_clock_mhz=2145,
        max_memory_clock_mhz=7751, max_video_clock_mhz=1950, pcie_generation=3,
        max_pcie_generation=3, display_active=1, driver_model=WDDM, withholds_memory=True,
    )  # fmt: skip
    moving = dict(
        memory_used_bytes=(797 * MIB, 1366 * MIB), util_percent=(0, 7), memory_util_percent=(10, 3),
        encoder_percent=(0, 99), temperature_c=(40, 44), pstate=(8, 2), power_mw=(39_250, 97_990),
        graphics_clock_mhz=(300, 2040), memory_clock_mhz=(405, 7500), video_clock_mhz=(540, 1890),
        pcie_tx_kib_s=(0, 101_025), pcie_rx_kib_s=(48, 1_042_578),
    )  # fmt: skip
    return _card(loaded, constants, moving, overrides)


REAL = (h100, h100_mig, rtx_4080_super, rtx_2080_super_wddm)


def distinct(**overrides):
    """No real card: it answers everything, and no two figures that could be swapped are equal."""
    return Gpu(
        name="NVIDIA Distinct 24GB", serial="1320000000042",
        pci_device_id=0x223110DE, pci_subsystem_id=0x147E10DE, compute_major=8, compute_minor=6,
        memory_total_bytes=24564 * MIB, memory_reserved_bytes=311 * MIB,
        memory_used_bytes=9001 * MIB, bar1_total_bytes=32768 * MIB, bar1_used_bytes=123 * MIB,
        util_percent=87, memory_util_percent=43, encoder_percent=21, decoder_percent=13,
        temperature_c=67, shutdown_c=98, slowdown_c=95,
        throttle_reasons=Throttle.POWER_CAP | Throttle.SYNC_BOOST,
        graphics_clock_mhz=1710, sm_clock_mhz=1695, memory_clock_mhz=7601, video_clock_mhz=1485,
        max_graphics_clock_mhz=2115, max_sm_clock_mhz=2100, max_memory_clock_mhz=8001,
        max_video_clock_mhz=1950, power_mw=187_250, instant_power_mw=191_500,
        memory_power_mw=31_750, min_limit_mw=105_000, max_limit_mw=260_000,
        power_limit_mw=230_000, enforced_limit_mw=225_000, energy_mj=123_456_789_000,
        pcie_tx_kib_s=34_567, pcie_rx_kib_s=456_789,
        nvlink_count=12, nvlink_tx_kib_s=1_200_000, nvlink_rx_kib_s=3_600_000,
        nvlink_tx_kib=5_000_000_000, nvlink_rx_kib=7_000_000_000,
        ecc_corrected=17, ecc_uncorrected=2,
        lifetime_ecc_corrected=171, lifetime_ecc_uncorrected=19,
        driver_model=1, mig_mode=0, max_mig_devices=7, **PLAIN_FIGURES,
    ).set(**overrides)  # fmt: skip
