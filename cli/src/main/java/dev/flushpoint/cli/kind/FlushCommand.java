package dev.flushpoint.cli.kind;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.flushpoint.api.flush.FlushKind;
import dev.flushpoint.api.flush.RuleFlushExperiment;
import dev.flushpoint.cli.command.ExperimentFlagsCommand;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Option;

@CommandLine.Command(name = "flush", description = "Remove kube-proxy's rules on nodes, and time the recovery.")
public final class FlushCommand extends ExperimentFlagsCommand {
    @Option(names = "--flush", paramLabel = "WHAT", description = "${COMPLETION-CANDIDATES}. Default: Rules.")
    private FlushKind flush = FlushKind.Rules;

    @Option(
            names = "--recover-within",
            paramLabel = "TIME",
            description = "The longest outage that passes. Default: just over the sync period.")
    private @Nullable String recoverWithin;

    @Option(
            names = "--max-outage",
            paramLabel = "TIME",
            description = "When the agent repairs. Default: twice the objective.")
    private @Nullable String maxOutage;

    @Option(names = "--trials", paramLabel = "N", description = "How often to repeat the flush.")
    private @Nullable Integer trials;

    @Override
    protected Class<?> kind() {
        return RuleFlushExperiment.class;
    }

    @Override
    protected void fill(ObjectNode spec) {
        spec.put("flush", flush.name())
                .put("recoverWithin", recoverWithin)
                .put("maxOutage", maxOutage)
                .put("trials", trials);
    }
}
