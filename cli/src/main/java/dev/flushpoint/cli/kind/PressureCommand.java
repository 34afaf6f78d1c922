package dev.flushpoint.cli.kind;

import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.auto.service.AutoService;
import dev.flushpoint.api.pressure.ConntrackPressure;
import dev.flushpoint.api.pressure.EntryKind;
import dev.flushpoint.cli.base.CliException;
import dev.flushpoint.cli.command.ExperimentFlagsCommand;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Option;

@AutoService(ExperimentFlagsCommand.class)
@CommandLine.Command(name = "pressure", description = "Fill the conntrack table on nodes, and measure what breaks.")
public final class PressureCommand extends ExperimentFlagsCommand {
    @Option(
            names = "--fill-percent",
            paramLabel = "N",
            description = "How full to make the table, in percent of its limit.")
    private @Nullable Integer fillPercent;

    @Option(names = "--add-entries", paramLabel = "N", description = "In place of that: how many entries to add.")
    private @Nullable Integer addEntries;

    @Option(names = "--duration", required = true, paramLabel = "TIME", description = "How long to keep it full.")
    private String duration = "";

    @Option(names = "--ramp", paramLabel = "TIME", description = "Fill gradually over this time.")
    private @Nullable String ramp;

    @Option(names = "--entries", paramLabel = "KIND", description = "${COMPLETION-CANDIDATES}. Default: Pinned.")
    private EntryKind entries = EntryKind.Pinned;

    @Option(
            names = "--max-failed-percent",
            paramLabel = "N",
            description = "The share of new connections that may fail. Default: 0.")
    private @Nullable Integer maxFailedPercent;

    @Override
    public Class<?> kind() {
        return ConntrackPressure.class;
    }

    @Override
    protected void fill(ObjectNode spec) {
        if ((fillPercent == null) == (addEntries == null)) {
            throw CliException.usage("give either --fill-percent or --add-entries.");
        }
        spec.put("fillPercent", fillPercent)
                .put("addEntries", addEntries)
                .put("duration", duration)
                .put("ramp", ramp)
                .put("entries", entries.name())
                .put("maxFailedPercent", maxFailedPercent);
    }
}
