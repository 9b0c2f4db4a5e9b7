#include "model/cost.h"
#include "testing.h"

#include <math.h>
#include <string.h>

enum { MIDNIGHT_S = 1774396800 };

static erg_cost cost;
static erg_frame_pool pool;
static erg_frame *frame;
static erg_rates *rates;

static int utc(int64_t wall_ns)
{
    (void)wall_ns;
    return 0;
}

static void begin(const char *prices)
{
    erg_buffer why = {0};
    rates = erg__rates_of_file(ERG_PRICE, prices, strlen(prices), utc, &why);
    assert_non_null(rates);
    cost.rates[ERG_PRICE] = rates;
}

static int end(void **unused)
{
    (void)unused;
    erg_frame_release(frame);
    frame = NULL;
    erg__frame_pool_free(&pool);
    erg__cost_free(&cost);
    erg__rates_release(rates);
    return 0;
}

/* Two GPUs' kilowatt-hours so far; a negative one is lost. The wall clock may be `ahead_h`. */
static const erg_value *step(int hour, int ahead_h, double first_kwh, double second_kwh)
{
    erg_frame_release(frame);
    frame = erg__frame_take(&pool);
    frame->at_ns = (hour + INT64_C(1)) * ERG_HOUR_S * ERG_NS_PER_S;
    erg__frame_add_row(frame, ERG_FRAME)[ERG_FRAME_TIME] =
        erg__integer((MIDNIGHT_S + (int64_t)(hour + ahead_h) * ERG_HOUR_S) * ERG_NS_PER_S);
    for (int i = 0; i < 2; i++) {
        double kwh = i == 0 ? first_kwh : second_kwh;
        erg_value *gpu = erg__frame_add_row(frame, ERG_GPUS);
        gpu[ERG_GPU_INDEX] = erg__integer(i);
        gpu[ERG_GPU_ENERGY] = kwh < 0 ? erg__missing(ERG_LOST) : erg__real(kwh * ERG_J_PER_KWH);
    }
    assert_true(erg__cost_step(&cost, frame));
    return erg__row(frame, ERG_FRAME, 0);
}

static void expect(const erg_value *row, double amount, const char *includes)
{
    assert_int_equal(row[ERG_FRAME_COST].status, ERG_OK);
    assert_true(fabs(row[ERG_FRAME_COST].real - amount) < 1e-9);
    assert_string_equal(row[ERG_FRAME_COST_INCLUDES].text, includes);
}

TEST(energy_is_priced_when_it_was_used)
{
    begin("00:00,1\n02:00,-10\n04:00,100\n12:00,7\n");
    step(0, 0, 0, 0);
    expect(step(1, 0, 3, 1), 4, "gpu0;gpu1");
    expect(step(3, 0, 5, 1), 4 + 1 - 10, "gpu0;gpu1");

    /* The hours that a stepping clock skips are not charged for. */
    const erg_value *row = step(4, 10, 6, 1);
    expect(row, -5 + 7, "gpu0;gpu1");
    assert_true(row[ERG_FRAME_PRICE].real == 7);
    assert_int_equal(row[ERG_FRAME_CO2E].status, ERG_NONE);
    assert_int_equal(row[ERG_FRAME_CURRENCY].status, ERG_NONE);
}

TEST(a_device_is_in_the_sum_only_while_it_is_in_the_list)
{
    begin("00:00,1\n02:00,3\n");
    step(0, 0, 0, 0);
    step(1, 0, 1, 10);
    expect(step(2, 0, 2, -1), 2, "gpu0");
    expect(step(3, 0, 2, 30), 2 + 10 + 20 * 2, "gpu0;gpu1");
    assert_int_equal(step(4, 0, -1, -1)[ERG_FRAME_COST].status, ERG_LOST);
}

TEST(after_a_gap_there_is_no_total_any_more)
{
    begin("00:00-02:00,1\n03:00-24:00,2\n");
    step(0, 0, 0, 0);
    expect(step(1, 0, 1, 1), 2, "gpu0;gpu1");
    step(4, 0, 2, 2);
    const erg_value *row = step(5, 0, 3, 3);
    assert_int_equal(row[ERG_FRAME_COST].status, ERG_UNSUPPORTED);
    assert_true(row[ERG_FRAME_PRICE].real == 2);
    assert_non_null(strstr(erg__row(frame, ERG_NOTICES, 0)[ERG_NOTICE_MESSAGE].text,
                           "no price for 2026-03-25 02:00 UTC"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(energy_is_priced_when_it_was_used, end),
        cmocka_unit_test_teardown(a_device_is_in_the_sum_only_while_it_is_in_the_list, end),
        cmocka_unit_test_teardown(after_a_gap_there_is_no_total_any_more, end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
