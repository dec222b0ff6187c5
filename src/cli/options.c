/* Hands the option table to argp. */
#include "option_table.h"

#include <argp.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    FIRST_KEY = 0x100
};

struct parse {
    const struct command *command;
    struct options *options;
};

/* A watch keeps to its budget, so it takes no option that asks for more traffic. */
static void check_watch(const struct options *options, struct argp_state *state)
{
    static const char *const others[] = {"tests",    "size",  "bidirectional",
                                         "duration", "pings", "memory"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (options_given(options, others[i]))
            argp_error(state, "--watch sends only its own small probes, and does not go with --%s",
                       others[i]);
    if (options->settings.transport == TRANSPORT_MPI)
        argp_error(state, "--watch needs --transport verbs");
}

static void check_combination(const struct options *options, struct argp_state *state)
{
    const struct parse *parse = state->input;
    if (state->arg_num < parse->command->operand_count)
        argp_error(state, "expected %s", parse->command->operands);
    if (options->routes && !options->topology)
        argp_error(state, "--routes needs --topology");
    if (!options->from != !options->to)
        argp_error(state, "--from and --to go together");
    const struct settings *settings = &options->settings;
    if (settings->watch_seconds > 0)
        check_watch(options, state);
    if (!!options->pairs + settings->quick + !!*settings->links > 1)
        argp_error(state, "%s and %s each choose the pairs; give one of them",
                   options->pairs ? "--pairs" : "--quick", *settings->links ? "--link" : "--quick");
    if (settings->transport == TRANSPORT_MPI &&
        (settings->memory == MEMORY_GPU || *settings->links))
        argp_error(state, "%s needs --transport verbs",
                   *settings->links ? "--link" : "--memory gpu");
    if (settings->memory == MEMORY_GPU && !settings_has_test(settings, TEST_BANDWIDTH) &&
        !settings_has_test(settings, TEST_LOAD))
        argp_error(state,
                   "--memory gpu applies to the bandwidth and load tests; add one to --tests");
}

static void apply_implications(struct options *options)
{
    struct settings *settings = &options->settings;
    settings->chosen_pairs = options->pairs || *settings->links;
    if (*settings->links && options_given(options, "duration"))
        settings->tests |= 1U << TEST_LOAD;
    if (settings->watch_seconds > 0) {
        settings->tests = 1U << TEST_PING;
        settings->quick |= !settings->chosen_pairs;
    }
}

static error_t parse_argument(int key, char *text, struct argp_state *state)
{
    const struct parse *parse = state->input;
    struct options *options = parse->options;
    struct error error;
    if (key == ARGP_KEY_ARG && state->arg_num < parse->command->operand_count) {
        options->operands[state->arg_num] = text;
    } else if (key == ARGP_KEY_ARG) {
        error_set(&error, "'%s' is not a command or an option", text);
        argp_error(state, "%s", error.text);
    } else if (key == 'h') {
        argp_state_help(state, state->out_stream, ARGP_HELP_STD_HELP);
    } else if (key == ARGP_KEY_END) {
        apply_implications(options);
        check_combination(options, state);
    } else if (key >= FIRST_KEY && key < FIRST_KEY + (int)option_row_count) {
        const struct option_row *row = &option_rows[key - FIRST_KEY];
        options->given |= UINT64_C(1) << (key - FIRST_KEY);
        if (!row->parse(row, text, (char *)options + row->offset, &error)) {
            error_set(&error, "--%s '%s': %s", row->name, text, error.text);
            argp_error(state, "%s", error.text);
        }
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static char *describe(const struct command *command)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    fprintf(stream, "%s\vExamples:\n%s\n", command->summary, command->examples);
    if (command == commands[0]) {
        fputs("\nCommands, each with its own --help:\n", stream);
        for (const struct command *const *other = commands; *other; other++)
            fprintf(stream, "  %-8s %s\n", (*other)->name, (*other)->summary);
    }
    fputs("\nExit status: 0 pass, 1 fail, 2 incomplete or an error.", stream);
    fclose(stream);
    return text;
}

static void print_version(FILE *stream, struct argp_state *state)
{
    (void)state;
    fprintf(stream, "ibmatrix %s\n", ibmatrix_version);
}

/* As the launcher numbers this process, or NULL without one. */
static const char *launcher_rank(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (getenv(names[i]))
            return getenv(names[i]);
    return NULL;
}

static bool is_first_rank(void)
{
    const char *rank = launcher_rank();
    return !rank || strcmp(rank, "0") == 0;
}

/* A launcher gives its ranks a terminal whether or not a person is watching. */
static bool alone_on_terminal(void)
{
    return isatty(STDOUT_FILENO) && isatty(STDERR_FILENO) && !getenv("NO_COLOR") &&
           !launcher_rank();
}

/* mpiexec kills every rank as soon as one fails, which could be before rank 0 has printed why. */
static void wait_for_rank_0(int status, void *is_parsing)
{
    if (status && *(bool *)is_parsing)
        clock_sleep_ns(3 * NS_PER_S);
}

/* Every rank has the same command line, so only rank 0 prints help and mistakes. argp and getopt
 * write to the standard streams themselves, and then exit. */
static void parse_silently(const struct argp *parser, int argc, char **argv, struct parse *parse)
{
    static bool is_parsing;
    int out = dup(STDOUT_FILENO), err = dup(STDERR_FILENO), nowhere = open("/dev/null", O_WRONLY);
    dup2(nowhere, STDOUT_FILENO);
    dup2(nowhere, STDERR_FILENO);
    on_exit(wait_for_rank_0, &is_parsing);
    is_parsing = true;
    argp_parse(parser, argc, argv, 0, NULL, parse);
    is_parsing = false;
    dup2(out, STDOUT_FILENO);
    dup2(err, STDERR_FILENO);
    close(out);
    close(err);
    close(nowhere);
}

/* Traffic class 0 is normally RoCE's lossy queue, so the test uses the class that the site has set
 * for its applications. A value that is no class, such as UCX's "auto", is passed over. */
static void adopt_site_traffic_class(struct options *options)
{
    static const char *const names[] = {"NCCL_IB_TC", "UCX_IB_TRAFFIC_CLASS"};
    static const struct option_row row = {.most = UINT8_MAX};
    unsigned *class = &options->settings.traffic_class;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = getenv(names[i]);
        if (!value || !option_count(&row, value, class, &(struct error){""}))
            continue;
        if (is_first_rank() && !options->report.quiet)
            fprintf(stderr, "Using traffic class %u, from %s.\n", *class, names[i]);
        return;
    }
}

const struct command *options_parse(int argc, char **argv, struct options *options)
{
    struct parse parse = {commands[0], options};
    char program[32] = "ibmatrix";
    for (size_t i = 0; argc > 1 && (!i || commands[i]); i++) {
        if (strcmp(argv[1], commands[i]->name) == 0) {
            parse.command = commands[i];
            snprintf(program, sizeof program, "ibmatrix %s", commands[i]->name);
            argc--;
            argv++;
            break;
        }
    }
    *options = (struct options){.settings = settings_default(),
                                .report.color = alone_on_terminal(),
                                .rank_timeout_seconds = 15};

    struct argp_option *table = memory_new(option_row_count + 2, sizeof *table), *next = table;
    *next++ = (struct argp_option){.key = 'h', .flags = OPTION_HIDDEN};
    for (int i = 0; i < (int)option_row_count; i++) {
        const struct option_row *row = &option_rows[i];
        /* A group each keeps the table's order, which argp would otherwise sort away. */
        if (row->commands & parse.command->bit)
            *next++ = (struct argp_option){row->name, FIRST_KEY + i, row->value_name,
                                           0,         row->help,     i + 1};
    }
    char *description = describe(parse.command), *invoked_as = argv[0];
    struct argp parser = {.options = table,
                          .parser = parse_argument,
                          .args_doc = parse.command->operands,
                          .doc = description};
    argp_err_exit_status = EXIT_USAGE;
    argp_program_version_hook = print_version;
    argv[0] = program;
    if (is_first_rank())
        argp_parse(&parser, argc, argv, 0, NULL, &parse);
    else
        parse_silently(&parser, argc, argv, &parse);
    if (parse.command->bit == FOR_RUN && options->settings.transport == TRANSPORT_VERBS &&
        !options_given(options, "tclass"))
        adopt_site_traffic_class(options);
    argv[0] = invoked_as;
    free(description);
    free(table);
    return parse.command;
}

bool options_given(const struct options *options, const char *name)
{
    for (size_t i = 0; i < option_row_count; i++)
        if (strcmp(option_rows[i].name, name) == 0)
            return (options->given >> i) & 1U;
    return false;
}
