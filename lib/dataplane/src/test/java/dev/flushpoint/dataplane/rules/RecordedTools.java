package dev.flushpoint.dataplane.rules;

import dev.flushpoint.dataplane.linux.Tools;
import java.util.List;

/** Answers reads with a captured dump, and keeps what would have been written. */
public final class RecordedTools implements Tools {
    private final String dump;
    private final StringBuilder written = new StringBuilder();

    public RecordedTools(String dump) {
        this.dump = dump;
    }

    @Override
    public String run(List<String> command, String input) {
        written.append(input);
        if (!command.getFirst().endsWith("-save") && !command.contains("-S")) {
            return dump;
        }
        int start = dump.indexOf("*" + command.get(2));
        String table = start < 0 ? "" : dump.substring(start, dump.indexOf("COMMIT\n", start) + "COMMIT\n".length());
        return command.contains("-S")
                ? table.replaceAll("(?m)^([*].*|COMMIT)\n", "").replaceAll("(?m)^:(\\S+) .*", "-N $1")
                : table;
    }

    public String written() {
        return written.toString();
    }

    public String script(RuleChange edit) {
        written.setLength(0);
        edit.apply();
        return written.toString();
    }

    public static void applyAllItCan(RuleChange edit) {
        edit.applyAllItCan();
    }
}
