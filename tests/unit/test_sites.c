/* Where the probes of a user's function go, and the guard on what they cost. */
#include "collect/sites/function_names.h"
#include "collect/sites/probe_rules.h"
#include "collect/spans/trap_guard.h"
#include "feed/span_spec.h"
#include "feed/triggers/condition.h"
#include "unit.h"

TEST(a_span_in_a_file_as_people_type_it)
{
	static const struct {
		const char *text, *path, *function;
	} good[] = { { " User : ./a b : ns::f<int, long>(char) \r\n", "./a b",
		       "ns::f<int, long>(char)" },
		     { "user:ns::f", "", "ns::f" },
		     { "user:/bin/x:net/http.(*conn).serve", "/bin/x", "net/http.(*conn).serve" } };
	static const char *const bad[] = { "user:",    "user:/bin/x", "user:/bin/x: ",
					   "usdt:a,b", "usdt:x:",     "usdt:x:a,b,key=c" };
	struct error error;
	struct span_spec spec;

	for (size_t i = 0; i < COUNT_OF(good); i++) {
		assert_true(span_spec_parse(&spec, good[i].text, &error) && spec.kind == SPAN_USER);
		assert_string_equal(spec.path, good[i].path);
		assert_string_equal(spec.function, good[i].function);
	}
	for (size_t i = 0; i < COUNT_OF(bad); i++)
		assert_false(span_spec_parse(&spec, bad[i], &error));
	assert_true(span_spec_parse(&spec, "USDT:/bin/pg: pg:query-start , query-done", &error));
	assert_string_equal(spec.entry, "pg:query-start");
	assert_string_equal(spec.exit, "query-done");
}

TEST(a_condition_names_a_function_alone_or_with_its_file)
{
	struct condition condition;
	struct error error;

	assert_true(condition_parse(&condition, "span:ns::f>1ms", &error));
	assert_true(condition_names_span(&condition, "user:/bin/a:ns::f"));
	assert_false(condition_names_span(&condition, "user:/bin/a:ns::g"));
	assert_true(condition_parse(&condition, "span:user:libc:free>1ms", &error));
	assert_true(condition_names_span(&condition, "user:/lib/libc.so.6:free"));
	assert_false(condition_names_span(&condition, "user:/lib/libjemalloc.so.2:free"));
	assert_false(condition_names_span(&condition, "func:free"));
}

TEST(a_symbol_fits_its_names_and_no_others)
{
	static const struct {
		const char *symbol, *wanted;
		enum closeness fit;
	} cases[] = {
		{ "parse.constprop.0.isra.0", "parse", FITS_WHOLLY },
		{ "parse@@LIB_1", "parse", FITS_WHOLLY },
		{ "parse.cold", "parse", FITS_NOT },
		{ "parse.part.0", "parse", FITS_NOT },
		{ "parse.part.0", "parse.part.0", FITS_WHOLLY },
		{ "reparse", "parse", FITS_NOT },
		{ "_ZN4shop5priceEi", "shop::price", FITS_WHOLLY },
		{ "_ZN4shop5priceEi", "price( int )", FITS_BY_END },
		{ "_ZN4shop5priceEi", "price(double)", FITS_NOT },
		{ "_ZN4shop5priceEi.cold", "shop::price", FITS_NOT },
		{ "_ZN4shop5twiceIlEET_S1_", "shop::twice", FITS_WHOLLY },
		{ "_ZN3app4shop5risky17h0123456789abcdefE", "app::shop::risky", FITS_WHOLLY },
		{ "main.coldStart", "coldStart", FITS_BY_END },
		{ "net/http.(*conn).serve", "http.(*conn).serve", FITS_BY_END },
		{ "main.Sum[go.shape.int]", "main.Sum", FITS_WHOLLY },
		{ "main.serve.func1", "main.serve", FITS_NOT },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		if (function_names_fit(cases[i].symbol, cases[i].wanted) != cases[i].fit)
			fail_msg("%s and %s", cases[i].symbol, cases[i].wanted);
}

#ifdef __x86_64__

static struct instruction_facts facts_of(const char *bytes, size_t size)
{
	instruction_list code = { 0 };

	instructions_prepare();
	instructions_decode(&code, (const uint8_t *)bytes, size, 4096);
	assert_int_equal(code.n, 1);

	struct instruction_facts facts = probe_rules_of(code.v, (const uint8_t *)bytes, false);

	free(code.v);
	return facts;
}

#define FACTS(bytes) facts_of(bytes, sizeof(bytes) - 1)

/* The processor is the oracle: SETcc has the conditions of Jcc, in the same order. */
TEST(a_jump_is_taken_under_the_flags_under_which_the_processor_takes_it)
{
	for (uint64_t index = 0; index < 32; index++) {
		uint64_t flags =
			(index & 1) | (index & 2) << 1 | (index & 12) << 4 | (index & 16) << 7;
		uint8_t holds[16] = { 0 };

		__asm__ volatile("lea -128(%%rsp), %%rsp; push %1; popf\n"
				 ".set place, 0\n"
				 ".irp c, o,no,b,ae,e,ne,be,a,s,ns,p,np,l,ge,le,g\n"
				 "set\\c place(%0); .set place, place + 1\n"
				 ".endr; lea 128(%%rsp), %%rsp" ::"r"(holds),
				 "r"(flags)
				 : "memory", "cc");
		for (int condition = 0; condition < 16; condition++) {
			char near[] = { (char)(0x70 + condition), 9 };
			char far[] = { 0x0f, (char)(0x80 + condition), 9, 9, 0, 0 };

			assert_int_equal(facts_of(near, 2).taken_if >> index & 1, holds[condition]);
			assert_int_equal(facts_of(far, 6).taken_if >> index & 1, holds[condition]);
		}
	}
}

TEST(no_probe_goes_where_the_kernel_would_change_the_program)
{
	assert_true(FACTS("\x41\x57").is_safe && !FACTS("\x41\x57").is_stepped); /* push %r15 */
	assert_true(FACTS("\xf3\xc3").is_safe && FACTS("\xf3\xc3").is_stepped);	 /* rep ret */
	assert_false(FACTS("\xc5\xf8\x77").is_safe);				 /* vzeroupper */
	assert_false(FACTS("\x49\x90").is_safe);				 /* xchg %r8 */
	assert_false(FACTS("\x0f\x1f\x44\x00\x00").is_safe);			 /* a long nop */
	assert_false(FACTS("\x9c").is_safe);					 /* pushf */
	assert_false(FACTS("\x0f\x05").is_safe);				 /* syscall */
	assert_false(FACTS("\xf3\xa4").is_safe);				 /* rep movsb */
}

/* The words of pt_regs begin r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx. */
TEST(an_indirect_jumps_operand_is_in_the_words_of_pt_regs)
{
	struct jump_operand found[] = {
		FACTS("\xff\xe0").operand,		       /* *%rax */
		FACTS("\x41\xff\x65\xf8").operand,	       /* *-8(%r13) */
		FACTS("\x42\xff\x24\xe2").operand,	       /* *(%rdx,%r12,8) */
		FACTS("\xff\x24\xcd\x00\x10\x40\x00").operand, /* *0x401000(,%rcx,8) */
	};
	struct jump_operand wanted[] = {
		{ 11 }, { 3, 0, 0, true, -8 }, { 13, 4, 8, true }, { 0, 12, 8, true, 0x401000 }
	};

	assert_memory_equal(found, wanted, sizeof(wanted));
	assert_false(FACTS("\xff\x25\x00\x10\x00\x00").operand.base); /* *0x1000(%rip) */
}

#endif

/* Returns the looks, a tenth of a second apart, after which it objects; 0 if it never does. */
static int looks_until_dropped(int pct, int busy_looks)
{
	struct trap_costs costs[2] = { 0 };
	struct trap_guard guard;
	struct sentence cause;
	int looks = 0;

	trap_guard_open(&guard, 2, 0);
	for (int look = 1; look < 1000 && !looks; look++) {
		costs[0].ns += 20000000;
		costs[1].ns += look % 100 <= busy_looks ? (uint64_t)pct * 1000000 : 0;
		if (trap_guard_objects(&guard, costs, (uint64_t)look * 100000000, &cause))
			looks = look;
	}
	trap_guard_close(&guard);
	return looks;
}

TEST(probes_may_take_a_quarter_of_each_cpu_and_a_burst)
{
	assert_int_equal(looks_until_dropped(25, 100), 0);
	assert_int_equal(looks_until_dropped(100, 5), 0);
	assert_int_equal(looks_until_dropped(100, 100), 7);
	assert_int_equal(looks_until_dropped(35, 100), 51);
}
