package dev.flushpoint.results;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.GuardService;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.ProbeSummary;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.ServiceRef;
import dev.flushpoint.api.churn.ChurnRunSpec;
import dev.flushpoint.api.flush.FlushRunSpec;
import dev.flushpoint.api.outage.OutageRunSpec;
import dev.flushpoint.api.pressure.PressureRunSpec;
import dev.flushpoint.api.rollout.RolloutRunSpec;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.NodeRunSpec;
import dev.flushpoint.api.run.ProbeCoverage;
import dev.flushpoint.api.run.Termination;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One node's run in words. Each kind of experiment has one subclass, which holds all of its sentences: the operator's
 * verdict and summary, and the plugin's report.
 */
public abstract class Explanation {
    final NodeRun run;
    final String node;
    final String service;

    /** One figure, as a column in a table of nodes. */
    public record Column(String name, String value) {}

    Explanation(NodeRun run) {
        this.run = run;
        node = run.getSpec().node();
        service = run.getSpec().service().qualifiedName();
    }

    /** Empty for a witness's run, and for a kind that only a later release knows. */
    public static Optional<Explanation> of(NodeRun run) {
        return run.getSpec().task().map(task -> switch (task) {
            case FlushRunSpec flush -> new FlushExplanation(run, flush);
            case PressureRunSpec pressure -> new PressureExplanation(run, pressure);
            case OutageRunSpec outage -> new OutageExplanation(run, outage);
            case RolloutRunSpec rollout -> new RolloutExplanation(run, rollout);
            case ChurnRunSpec churn -> new ChurnExplanation(run, churn);
            default -> null;
        });
    }

    /** Empty until the run has measured something, which every method but {@link #plan} needs. */
    public static Optional<Explanation> ofMeasured(NodeRun run) {
        return of(run).filter(Explanation::measured);
    }

    boolean measured() {
        return run.getStatus().report().isPresent();
    }

    /** What a dry run would do. */
    public abstract String plan();

    abstract Evaluation evaluate();

    /** What was done to the node, and why the node reacted as it did. */
    public abstract String cause();

    /** What the fault covered, beyond the probed Service. */
    public abstract String blastRadius();

    /** What to do after the experiment's verdict. Null if the advice that fits every kind will do. */
    public abstract @Nullable String advice(ExperimentStatus<?> status, Install install);

    /** The command that passes once the advice has been followed. */
    String proof(Install install) {
        return command(Map.of());
    }

    /**
     * The plugin's command for this run. Each of its flags is named after a field.
     *
     * @param changed the kind's fields that are to differ; an empty value leaves a field out
     */
    final String command(Map<String, String> changed) {
        NodeRunSpec spec = run.getSpec();
        JsonNode all = new ObjectMapper().valueToTree(spec);
        String kind = Stream.of("flush", "pressure", "outage", "rollout", "churn")
                .filter(all::hasNonNull)
                .findFirst()
                .orElseThrow();
        Map<String, String> fields = new LinkedHashMap<>();
        for (Map.Entry<String, JsonNode> field : all.path(kind).properties()) {
            fields.put(field.getKey().equals("timeout") ? "observeFor" : field.getKey(), text(field.getValue()));
        }
        fields.putAll(changed);
        fields.put("service", spec.service().name().equals(Names.ECHO_SERVICE) ? "" : withPort(spec.service()));
        fields.put("probeInterval", text(all.at("/probes/interval")));
        fields.put("probeTimeout", text(all.at("/probes/timeout")));
        fields.put("httpPath", text(all.at("/probes/httpPath")));
        fields.put("acceptRestarts", text(all.path("acceptRestarts")));
        StringBuilder command = new StringBuilder("kubectl flushpoint %s %s".formatted(kind, node));
        fields.forEach((field, value) -> command.append(flag(field, value)));
        for (GuardService guard : spec.guards()) {
            String patience = guard.patience() == null ? "" : "=" + guard.patience();
            command.append(flag("abortIfDown", withPort(guard.ref()) + patience));
        }
        return command.toString();
    }

    private static String text(JsonNode value) {
        return value.isArray()
                ? value.valueStream().map(JsonNode::asText).collect(Collectors.joining(","))
                : value.asText("");
    }

    private static String withPort(ServiceRef service) {
        return service.qualifiedName()
                + (service.port() == null ? "" : ":" + service.port().getValue());
    }

    private static String flag(String field, String value) {
        if (value.isEmpty() || value.equals("false")) {
            return "";
        }
        String name = " --" + field.replaceAll("[A-Z]", "-$0").toLowerCase(Locale.ROOT);
        return value.equals("true")
                ? name
                : name + " " + (value.matches("[\\w/:=,.-]+") ? value : "'" + value.replace("'", "'\\''") + "'");
    }

    /** The main figures, which have the same names on every node. */
    public abstract List<Column> figures();

    /** What a chart draws over a trial's probes: the objective, and the kind's own events. */
    abstract List<ChartMark> marks(RecordedTrial trial);

    /** For each figure that is past a bound which the plan or the progress stated, a sentence that says why. */
    public List<String> overruns() {
        return List.of();
    }

    public List<Table> tables() {
        return List.of();
    }

    final ProxyInfo proxy() {
        return requireNonNull(run.getStatus().proxy());
    }

    final @Nullable Long syncPeriodMillis() {
        String period = proxy().syncPeriod();
        return period == null ? null : Durations.parse(period).toMillis();
    }

    final boolean cutShort() {
        Termination ending = run.getStatus().ending();
        return ending != null && ending.kind() == Termination.Kind.Aborted;
    }

    /** Whether more connections failed than the network's own loss explains. */
    final boolean lostConnections(ProbeSummary seen) {
        return run.getStatus().baselineLoss().unexplainedIn(seen) > 0;
    }

    final String failures(long failed, long attempts) {
        return "%d of %d new connections to %s failed".formatted(failed, attempts, service);
    }

    /** Failed, or Inconclusive if the node lacked CPU time and so could have missed the objective without the fault. */
    final VerdictReason failedUnlessStarved(String sentence) {
        return run.getStatus().starved(0)
                ? VerdictReason.disturbed("%s But %s.".formatted(sentence, starvation()))
                : VerdictReason.failed(sentence);
    }

    /** Passed, or Inconclusive if the network's own loss may hide failures. */
    final VerdictReason passedUnlessLossy(ProbeSummary seen, String sentence) {
        Optional<String> doubt = run.getStatus().baselineLoss().doubtAbout(seen);
        return doubt.isPresent()
                ? VerdictReason.disturbed(sentence + " " + doubt.get())
                : VerdictReason.passed(sentence);
    }

    final String starvation() {
        IntStream runnable = run.getStatus().coverage().stream().mapToInt(ProbeCoverage::runnablePerProcessor);
        return "%s was starved of processor time, with %d runnable threads for each processor"
                .formatted(node, runnable.max().orElse(0));
    }

    static ConditionUpdate recovered(boolean recovered, Reason how, String message) {
        return new ConditionUpdate(
                ConditionType.Recovered, Condition.Status.of(recovered), recovered ? how : Reason.StillDown, message);
    }
}
