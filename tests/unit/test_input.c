/* The decoder of keys. */
#include "os/linux/terminal_vt.h"
#include "testing.h"

#include <string.h>

/* The bytes, and then silence, must give exactly these keys; 0 ends them. */
static void expect(const char *bytes, const erg_key *keys)
{
    erg_key_decoder decoder = {0};
    for (size_t i = 0, length = strlen(bytes); i <= length; i++) {
        erg_key key = i < length ? erg__decode_key(&decoder, (unsigned char)bytes[i])
                                 : erg__decode_silence(&decoder);
        if (key)
            assert_int_equal(key, *keys++);
    }
    assert_int_equal(*keys, 0);
}

#define EXPECT(bytes, ...) expect(bytes, (const erg_key[]){__VA_ARGS__, 0})

TEST(each_terminals_spelling_gives_the_same_key)
{
    static const struct {
        erg_key key;
        const char *spellings[6];
    } keys[] = {
        {ERG_KEY_UP, {"\033[A", "\033OA", "\033[1;5A", "\033[a", "\033Oa"}},
        {ERG_KEY_DOWN, {"\033[B", "\033OB"}},
        {ERG_KEY_RIGHT, {"\033[C", "\033OC", "\033O2C"}},
        {ERG_KEY_LEFT, {"\033[D", "\033OD"}},
        {ERG_KEY_HOME, {"\033[H", "\033OH", "\033[1~", "\033[7~", "\033[7$", "\033[7^"}},
        {ERG_KEY_END, {"\033[F", "\033OF", "\033[4~", "\033[8~", "\033[1;2F"}},
        {ERG_KEY_PAGE_UP, {"\033[5~", "\033[5;3~"}},
        {ERG_KEY_PAGE_DOWN, {"\033[6~"}},
        {ERG_KEY_DELETE, {"\033[3~"}},
        {ERG_KEY_BACK_TAB, {"\033[Z"}},
        {ERG_KEY_F(1), {"\033OP", "\033[11~", "\033[[A", "\033[1;2P"}},
        {ERG_KEY_F(5), {"\033[15~", "\033[[E"}},
        {ERG_KEY_F(6), {"\033[17~"}},
        {ERG_KEY_F(12), {"\033[24~"}},
        {ERG_KEY_ENTER, {"\r", "\n", "\033OM"}},
        {ERG_KEY_BACKSPACE, {"\177", "\b"}},
        {ERG_KEY_CTRL('E'), {"\005"}},
        {ERG_KEY_ALT | 'j', {"\033j"}},
        {ERG_KEY_CLICK, {"\033[<0;10;5M", "\033[<2;300;100M", "\033[M qq"}},
        {ERG_KEY_WHEEL_UP, {"\033[<64;1;1M", "\033[M`qq"}},
        {ERG_KEY_WHEEL_DOWN, {"\033[<65;1;1M"}},
        {ERG_KEY_WHEEL_LEFT, {"\033[<68;1;1M", "\033[<66;1;1M"}},
        {ERG_KEY_WHEEL_FAST_DOWN, {"\033[<81;1;1M"}},
        {0xe9, {"é"}},
        {0x1f600, {"\xf0\x9f\x98\x80"}},
    };
    for (size_t i = 0; i < ERG_LENGTH(keys); i++)
        for (size_t j = 0; j < ERG_LENGTH(keys[i].spellings) && keys[i].spellings[j]; j++)
            EXPECT(keys[i].spellings[j], keys[i].key);
}

TEST(a_lone_escape_is_known_by_the_silence_after_it)
{
    erg_key_decoder decoder = {0};
    assert_int_equal(erg__decode_patience_ms(&decoder), -1);
    assert_int_equal(erg__decode_key(&decoder, 0x1b), 0);
    assert_in_range(erg__decode_patience_ms(&decoder), 1, 100);
    assert_int_equal(erg__decode_silence(&decoder), ERG_KEY_ESCAPE);
    EXPECT("\033\033", ERG_KEY_ESCAPE, ERG_KEY_ESCAPE);
    EXPECT("\033\033[A", ERG_KEY_ESCAPE, ERG_KEY_UP);
}

TEST(pastes_and_reports_press_nothing)
{
    EXPECT("\033[200~q K\033[A \033[201 \033\033[201~x", 'x');
    EXPECT("\033[<0;10;5mx\033[M#qqx", 'x', 'x'); /* a button let go, new and old */
    EXPECT("\033[<32;10;5Mx\033[<1;1;1Mx\033[<0;1Mx\033[<0;1;1;1Mx", 'x', 'x', 'x', 'x');
    EXPECT("\033[?62;4cx\033[24;80Rx\033[Ix", 'x', 'x', 'x'); /* identity, cursor, focus */
    EXPECT("\033[?2004;1$yx", 'x');
    EXPECT("\033]11;rgb:cafe/cafe/cafe\033\\x\033]2;q\ax", 'x', 'x');
    EXPECT("\033P>|quake 1.0\033\\x", 'x');
    EXPECT("\033[99999999999999999999~x", 'x');
}

TEST(bad_utf8_is_dropped_and_costs_no_key)
{
    EXPECT("\xc3x\xffy\x80z", 'x', 'y', 'z');
    EXPECT("\xe0\x81\xb1\xed\xa0\x80x", 'x'); /* a long 'q', and a surrogate */
}

TEST(after_any_junk_and_a_pause_keys_work_again)
{
    static const char likely[] = "\033\033[[O0129;<~$M]P\\";
    uint64_t seed = 1;
    erg_key_decoder decoder = {0};
    for (int round = 0; round < 20000; round++) {
        for (uint32_t left = random_below(&seed, 24); left > 0; left--) {
            uint32_t byte = random_below(&seed, 256);
            if (random_below(&seed, 3))
                byte = (unsigned char)likely[byte % (sizeof likely - 1)];
            erg_key key = erg__decode_key(&decoder, (unsigned char)byte);
            assert_in_range(key & ~ERG_KEY_ALT, 0, ERG_KEY_F(12));
        }
        if (erg__decode_patience_ms(&decoder) >= 0)
            erg__decode_silence(&decoder);
        assert_int_equal(erg__decode_key(&decoder, 'q'), 'q');
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_terminals_spelling_gives_the_same_key),
        cmocka_unit_test(a_lone_escape_is_known_by_the_silence_after_it),
        cmocka_unit_test(pastes_and_reports_press_nothing),
        cmocka_unit_test(bad_utf8_is_dropped_and_costs_no_key),
        cmocka_unit_test(after_any_junk_and_a_pause_keys_work_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
