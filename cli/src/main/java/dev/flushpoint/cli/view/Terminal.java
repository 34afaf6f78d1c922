package dev.flushpoint.cli.view;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Text;
import dev.flushpoint.cli.base.ExitCode;
import dev.flushpoint.results.Table;
import java.io.Console;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Prints results and progress. Progress is redrawn on a terminal, and otherwise logged to standard error. */
public final class Terminal {
    private static final String ESC = "\033[";

    private final boolean live;
    private final boolean colour;
    private int drawnLines;
    private String lastSummary = "";

    /** The ANSI colours and styles that the plugin uses. */
    public enum Color {
        RED(31),
        GREEN(32),
        YELLOW(33),
        FAINT(2),
        BOLD(1);

        private final int code;

        Color(int code) {
            this.code = code;
        }

        public static Color of(ExitCode exit) {
            return exit == ExitCode.GOOD ? GREEN : exit == ExitCode.FAILED ? RED : YELLOW;
        }
    }

    /** @param forPeople false when standard output carries JSON or YAML */
    @SuppressWarnings("SystemConsoleNull") // From JDK 25 it is null again without a terminal.
    public Terminal(boolean forPeople) {
        Console console = System.console();
        live = forPeople && console != null && console.isTerminal() && !"dumb".equals(System.getenv("TERM"));
        colour = live && System.getenv("NO_COLOR") == null;
    }

    public String paint(Color color, String text) {
        return colour ? ESC + color.code + "m" + Text.printable(text) + ESC + "0m" : Text.printable(text);
    }

    public int width() {
        String columns = requireNonNullElse(System.getenv("COLUMNS"), "");
        return columns.matches("[1-9]\\d{1,3}") ? Integer.parseInt(columns) : 100;
    }

    public void print(String line) {
        System.out.println(line);
    }

    void print(Section.Listing listing) {
        if (!listing.isEmpty()) {
            print(listing.title().isEmpty() ? "" : "\n" + paint(Color.BOLD, listing.title()));
            listing.lines().forEach(this::print);
        }
    }

    public void verdict(ExitCode exit, String verdict, String reason) {
        print(paint(Color.of(exit), verdict + ":") + " " + Text.printable(reason));
    }

    public void note(String line) {
        erase();
        System.err.println(Text.printable(line));
    }

    /** @param last true for the final picture, which stays on screen; the caller then prints the summary */
    public void progress(String summary, Supplier<List<String>> picture, boolean last) {
        if (live) {
            List<String> lines = new ArrayList<>(picture.get());
            if (!last) {
                lines.add(Text.printable(summary));
            }
            erase();
            // Without wrapping, a line that is too long still takes one row.
            System.out.print(
                    ESC + "?7l" + lines.stream().map(line -> line + "\n").collect(Collectors.joining()) + ESC + "?7h");
            drawnLines = last ? 0 : lines.size();
        } else if (!last && !summary.equals(lastSummary)) {
            System.err.println(Text.printable(summary));
        }
        lastSummary = summary;
    }

    private void erase() {
        System.out.print(drawnLines == 0 ? "" : ESC + drawnLines + "F" + ESC + "J");
        System.out.flush();
        drawnLines = 0;
    }

    /** Prints the heading in capitals, as kubectl does. */
    public void table(Table table) {
        table(
                table.heading().stream()
                        .map(name -> name.toUpperCase(Locale.ROOT))
                        .toList(),
                table.rows().stream());
    }

    public void table(List<String> heading, Stream<List<String>> body) {
        List<List<String>> rows = Stream.concat(Stream.of(heading), body).toList();
        int[] widths = new int[heading.size()];
        rows.forEach(row -> Arrays.setAll(
                widths, column -> Math.max(widths[column], row.get(column).length())));
        String format =
                IntStream.of(widths).mapToObj(width -> "%-" + (width + 3) + "s").collect(Collectors.joining());
        rows.forEach(row -> print(
                format.formatted(row.stream().map(Text::printable).toArray()).stripTrailing()));
    }
}
