/* make_man TEMPLATE OUTPUT: fills the man page's template from the command and option tables. */
#include "cli/option_table.h"

static void put_escaped(FILE *page, const char *text)
{
    for (bool at_line_start = true; *text; at_line_start = *text++ == '\n') {
        if (at_line_start && (*text == '.' || *text == '\''))
            fputs("\\&", page);
        if (*text == '-')
            fputs("\\-", page);
        else if (*text == '\\')
            fputs("\\e", page);
        else
            fputc(*text, page);
    }
}

static void put_heading(FILE *page)
{
    fprintf(page, ".TH IBMATRIX 1 \"\" \"ibmatrix %s\" \"User Commands\"\n", ibmatrix_version);
}

static void put_synopsis(FILE *page)
{
    for (const struct command *const *command = commands; *command; command++) {
        fprintf(page,
                command == commands ? "\\fBibmatrix\\fR [\\fB%s\\fR]" : ".br\n\\fBibmatrix %s\\fR",
                (*command)->name);
        fputs(" [\\fIOPTION\\fR]...", page);
        if ((*command)->operands)
            fprintf(page, " \\fI%s\\fR", (*command)->operands);
        fputc('\n', page);
    }
}

static void put_commands(FILE *page)
{
    for (const struct command *const *command = commands; *command; command++) {
        fprintf(page, ".TP\n.B %s\n", (*command)->name);
        put_escaped(page, (*command)->summary);
        fputc('\n', page);
    }
}

static void put_options(FILE *page)
{
    for (const struct option_row *row = option_rows; row < option_rows + option_row_count; row++) {
        fputs(".TP\n\\fB\\-\\-", page);
        put_escaped(page, row->name);
        fprintf(page, row->value_name ? "\\fR \\fI%s\\fR" : "\\fR", row->value_name);
        const char *separator = " (";
        for (const struct command *const *command = commands; *command; command++) {
            if (row->commands & (*command)->bit) {
                fprintf(page, "%s%s", separator, (*command)->name);
                separator = ", ";
            }
        }
        fputs(")\n", page);
        put_escaped(page, row->help);
        fputc('\n', page);
    }
}

static void put_examples(FILE *page)
{
    for (const struct command *const *command = commands; *command; command++) {
        fputs(command == commands ? ".nf\n" : ".PP\n.nf\n", page);
        put_escaped(page, (*command)->examples);
        fputs("\n.fi\n", page);
    }
}

int main(int argc, char **argv)
{
    static const char *const markers[] = {"@HEADING@\n", "@SYNOPSIS@\n", "@COMMANDS@\n",
                                          "@OPTIONS@\n", "@EXAMPLES@\n", NULL};
    static void (*const fillers[])(FILE *) = {put_heading, put_synopsis, put_commands, put_options,
                                              put_examples};
    if (argc != 3 || !freopen(argv[1], "r", stdin) || !freopen(argv[2], "w", stdout)) {
        perror("make_man TEMPLATE OUTPUT");
        return EXIT_FAILURE;
    }
    for (char line[1024]; fgets(line, sizeof line, stdin);) {
        uint32_t marker = settings_find_name(markers, line);
        if (marker == NONE)
            fputs(line, stdout);
        else
            fillers[marker](stdout);
    }
    return ferror(stdout) || fclose(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}
