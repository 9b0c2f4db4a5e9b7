/* Our declarations of NVML's types and numbers, against NVIDIA's own header. */
#include "testing.h"

#include "sources/nvml/library.h"

#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

#define SAME_SIZE(ours, theirs) assert_int_equal(sizeof(ours), sizeof(theirs))
#define SAME_PLACE(ours, member, theirs, their_member) \
    assert_int_equal(offsetof(ours, member), offsetof(theirs, their_member))
#define SAME(ours, theirs) assert_int_equal(NV_##ours, theirs)

TEST(memory_is_laid_out_alike)
{
    SAME_SIZE(nv_memory, nvmlMemory_t);
    SAME_PLACE(nv_memory, total, nvmlMemory_t, total);
    SAME_PLACE(nv_memory, free, nvmlMemory_t, free);
    SAME_PLACE(nv_memory, used, nvmlMemory_t, used);
    SAME_SIZE(nv_memory, nvmlBAR1Memory_t);
    SAME_PLACE(nv_memory, free, nvmlBAR1Memory_t, bar1Free);
    SAME_PLACE(nv_memory, used, nvmlBAR1Memory_t, bar1Used);
    assert_int_equal(NV_VERSION(nv_memory_v2, 2), nvmlMemory_v2);
    SAME_PLACE(nv_memory_v2, total, nvmlMemory_v2_t, total);
    SAME_PLACE(nv_memory_v2, reserved, nvmlMemory_v2_t, reserved);
    SAME_PLACE(nv_memory_v2, free, nvmlMemory_v2_t, free);
    SAME_PLACE(nv_memory_v2, used, nvmlMemory_v2_t, used);
}

TEST(processes_are_laid_out_alike)
{
    assert_int_equal(offsetof(nv_process, gpu_instance), sizeof(nvmlProcessInfo_v1_t));
    assert_int_equal(offsetof(nv_process, protected_bytes), sizeof(nvmlProcessInfo_v2_t));
    assert_int_equal(offsetof(nv_process, protected_bytes), sizeof(nvmlProcessInfo_t));
    SAME_SIZE(nv_process, nvmlProcessDetail_v1_t);
    SAME_PLACE(nv_process, memory_bytes, nvmlProcessInfo_t, usedGpuMemory);
    SAME_SIZE(nv_process_use, nvmlProcessUtilizationSample_t);
    SAME_PLACE(nv_process_use, at_us, nvmlProcessUtilizationSample_t, timeStamp);
    SAME_PLACE(nv_process_use, percent[ERG_USE_SM], nvmlProcessUtilizationSample_t, smUtil);
    SAME_PLACE(nv_process_use, percent[ERG_USE_MEMORY], nvmlProcessUtilizationSample_t, memUtil);
    SAME_PLACE(nv_process_use, percent[ERG_USE_ENCODER], nvmlProcessUtilizationSample_t, encUtil);
    SAME_PLACE(nv_process_use, percent[ERG_USE_DECODER], nvmlProcessUtilizationSample_t, decUtil);
}

TEST(the_rest_is_laid_out_alike)
{
    SAME_SIZE(nv_pci, nvmlPciInfo_t);
    SAME_PLACE(nv_pci, domain, nvmlPciInfo_t, domain);
    SAME_PLACE(nv_pci, bus, nvmlPciInfo_t, bus);
    SAME_PLACE(nv_pci, device, nvmlPciInfo_t, device);
    SAME_SIZE(nv_utilization, nvmlUtilization_t);
    SAME_PLACE(nv_utilization, memory, nvmlUtilization_t, memory);
    assert_int_equal(NV_VERSION(nv_temperature, 1), nvmlTemperature_v1);
    SAME_PLACE(nv_temperature, celsius, nvmlTemperature_t, temperature);
    SAME_SIZE(nv_field, nvmlFieldValue_t);
    SAME_PLACE(nv_field, scope, nvmlFieldValue_t, scopeId);
    SAME_PLACE(nv_field, type, nvmlFieldValue_t, valueType);
    SAME_PLACE(nv_field, result, nvmlFieldValue_t, nvmlReturn);
    SAME_PLACE(nv_field, as_ulong_long, nvmlFieldValue_t, value);
    SAME_SIZE(nv_event, nvmlEventData_t);
    SAME_PLACE(nv_event, type, nvmlEventData_t, eventType);
    SAME_PLACE(nv_event, data, nvmlEventData_t, eventData);
    SAME_SIZE(nv_attributes, nvmlDeviceAttributes_t);
    SAME_PLACE(nv_attributes, multiprocessors, nvmlDeviceAttributes_t, multiprocessorCount);
}

TEST(error_codes_agree)
{
    SAME(INVALID_ARGUMENT, NVML_ERROR_INVALID_ARGUMENT);
    SAME(NOT_SUPPORTED, NVML_ERROR_NOT_SUPPORTED);
    SAME(NO_PERMISSION, NVML_ERROR_NO_PERMISSION);
    SAME(NOT_FOUND, NVML_ERROR_NOT_FOUND);
    SAME(INSUFFICIENT_SIZE, NVML_ERROR_INSUFFICIENT_SIZE);
    SAME(DRIVER_NOT_LOADED, NVML_ERROR_DRIVER_NOT_LOADED);
    SAME(TIMEOUT, NVML_ERROR_TIMEOUT);
    SAME(FUNCTION_NOT_FOUND, NVML_ERROR_FUNCTION_NOT_FOUND);
    SAME(GPU_IS_LOST, NVML_ERROR_GPU_IS_LOST);
    SAME(OPERATING_SYSTEM, NVML_ERROR_OPERATING_SYSTEM);
    SAME(LIBRARY_MISMATCH, NVML_ERROR_LIB_RM_VERSION_MISMATCH);
    SAME(MEMORY, NVML_ERROR_MEMORY);
    SAME(ARGUMENT_VERSION_MISMATCH, NVML_ERROR_ARGUMENT_VERSION_MISMATCH);
    SAME(DEPRECATED, NVML_ERROR_DEPRECATED);
    SAME(UNKNOWN, NVML_ERROR_UNKNOWN);
    assert_string_equal(erg__nvml_error(NVML_ERROR_RESET_REQUIRED), "the GPU needs a reset");
}

TEST(selectors_agree)
{
    SAME(CLOCK_GRAPHICS, NVML_CLOCK_GRAPHICS);
    SAME(CLOCK_SM, NVML_CLOCK_SM);
    SAME(CLOCK_MEMORY, NVML_CLOCK_MEM);
    SAME(CLOCK_VIDEO, NVML_CLOCK_VIDEO);
    SAME(ECC_CORRECTED, NVML_MEMORY_ERROR_TYPE_CORRECTED);
    SAME(ECC_UNCORRECTED, NVML_MEMORY_ERROR_TYPE_UNCORRECTED);
    SAME(PCIE_TX, NVML_PCIE_UTIL_TX_BYTES);
    SAME(PCIE_RX, NVML_PCIE_UTIL_RX_BYTES);
    SAME(PSTATE_UNKNOWN, NVML_PSTATE_UNKNOWN);
    SAME(EVENT_XID, nvmlEventTypeXidCriticalError);
    SAME(FIELD_POWER_AVERAGE_MW, NVML_FI_DEV_POWER_AVERAGE);
    SAME(SCOPE_GPU, NVML_POWER_SCOPE_GPU);
    SAME(SCOPE_MEMORY, NVML_POWER_SCOPE_MEMORY);
    SAME(FIELD_LINK_COUNT, NVML_FI_DEV_NVLINK_LINK_COUNT);
    SAME(FIELD_LINK_TX_KIB, NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX);
    SAME(FIELD_LINK_RX_KIB, NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX);
    SAME(TYPE_UINT, NVML_VALUE_TYPE_UNSIGNED_INT);
    SAME(TYPE_ULONG, NVML_VALUE_TYPE_UNSIGNED_LONG);
    SAME(TYPE_ULONG_LONG, NVML_VALUE_TYPE_UNSIGNED_LONG_LONG);
}

TEST(throttle_bits_agree)
{
    SAME(THROTTLE_IDLE, nvmlClocksEventReasonGpuIdle);
    SAME(THROTTLE_APPLICATION_CLOCKS, nvmlClocksEventReasonApplicationsClocksSetting);
    SAME(THROTTLE_POWER_CAP, nvmlClocksEventReasonSwPowerCap);
    SAME(THROTTLE_HW_SLOWDOWN, nvmlClocksThrottleReasonHwSlowdown);
    SAME(THROTTLE_SYNC_BOOST, nvmlClocksEventReasonSyncBoost);
    SAME(THROTTLE_SW_THERMAL, nvmlClocksEventReasonSwThermalSlowdown);
    SAME(THROTTLE_HW_THERMAL, nvmlClocksThrottleReasonHwThermalSlowdown);
    SAME(THROTTLE_HW_POWER_BRAKE, nvmlClocksThrottleReasonHwPowerBrakeSlowdown);
    SAME(THROTTLE_DISPLAY_CLOCKS, nvmlClocksEventReasonDisplayClockSetting);
    SAME(THROTTLE_BOARD_LIMIT, nvmlClocksEventReasonBoardLimit);
    SAME(THROTTLE_RELIABILITY, nvmlClocksEventReasonReliability);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memory_is_laid_out_alike),
        cmocka_unit_test(processes_are_laid_out_alike),
        cmocka_unit_test(the_rest_is_laid_out_alike),
        cmocka_unit_test(error_codes_agree),
        cmocka_unit_test(selectors_agree),
        cmocka_unit_test(throttle_bits_agree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
