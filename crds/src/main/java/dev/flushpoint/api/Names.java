package dev.flushpoint.api;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;

/** The API group, and the labels and annotations that the operator, the agent and the chart agree on. */
public final class Names {
    public static final String GROUP = "flushpoint.dev";
    public static final String VERSION = "v1alpha1";
    public static final String CATEGORY = "flushpoint";
    /** The advice wherever a policy may be stopping Flushpoint's own pods. */
    public static final String UNDER_DEFAULT_DENY =
            "If the cluster denies traffic by default, set the chart's networkPolicy.enabled=true.";

    /** A node takes faults only when this label is "true". */
    public static final String ALLOW_FAULTS = GROUP + "/allow-faults";
    /** On a NodeRun: its node, so that an agent watches only its own. */
    public static final String NODE = GROUP + "/node";
    /** On a NodeRun: its experiment. */
    public static final String EXPERIMENT = GROUP + "/experiment";
    /** On a NodeRun: its experiment's kind, so that each kind's reconciler caches only its own. */
    public static final String KIND = GROUP + "/kind";

    /** On a NodeRun that is not yet completed and restored, so that its node may still be faulted. */
    public static final String OPEN = GROUP + "/open";
    /** Annotation on a NodeRun, an experiment or a schedule: stop now. Its value is the reason. */
    public static final String ABORT = GROUP + "/abort";
    /** Annotation on a NodeRun, beside {@link #ABORT}: the API server's refusal of an object that the run needs. */
    public static final String DENIED = GROUP + "/denied";

    /** Annotation on a NodeRun: the operator's {@code RestartLimit}, as JSON. */
    public static final String RESTART_LIMIT = GROUP + "/restart-limit";

    /** On an experiment: the schedule that created it. */
    public static final String SCHEDULE = GROUP + "/schedule";
    /** Annotation on an experiment: the time after which it is refused if no node has started. */
    public static final String START_BY = GROUP + "/start-by";
    /** Annotation on an experiment whose schedule has not stored its result. Its time to live waits for that. */
    public static final String UNRECORDED = GROUP + "/unrecorded";

    /** On the chart's echo Service, whose backends also echo TCP and UDP. */
    public static final String ECHO = GROUP + "/echo";
    /** Annotation on a NodeDataplane: each new value asks for one reading of the whole conntrack table. */
    public static final String CENSUS = GROUP + "/census";

    /** Annotation on a NodeDataplane: each new value asks for one repair of the node's rules. */
    public static final String REPAIR = GROUP + "/repair";

    /** Annotation on a rollout's NodeRuns: from the first deletion to its EndpointSlice change, as the operator saw. */
    public static final String SLICE_LAG = GROUP + "/slice-lag-millis";

    /** Annotation on a Service or a ServiceDiagnosis: the codes of findings to leave out, separated by commas. */
    public static final String SILENCE = GROUP + "/silence";

    /**
     * Stands for an owner, which a cluster-scoped object cannot have in a namespace. On a NodeInspection it is a label
     * with the diagnosis's UID, and on a DiagnosisDetail an annotation with its NAMESPACE/NAME.
     */
    public static final String DIAGNOSIS = GROUP + "/diagnosis";

    /** Kubernetes' own label on an EndpointSlice: its Service. */
    public static final String SERVICE_NAME = "kubernetes.io/service-name";

    /** Keeps an experiment or a NodeRun until its nodes are restored. */
    public static final String FINALIZER = GROUP + "/restore";

    /** The chart's Service, which is probed when a spec names none. */
    public static final String ECHO_SERVICE = "flushpoint-echo";

    /** The ConfigMap whose existence stops every fault. */
    public static final String STOP_SWITCH = "flushpoint-stop";

    /** The Lease that the operator's leader renews. */
    public static final String OPERATOR_LEASE = "flushpoint-operator";

    public static final String DIAGNOSE_ONLY =
            "This install only diagnoses. To run experiments, upgrade the chart with diagnoseOnly=false.";

    private static final int LABEL_LENGTH = 63;

    private Names() {}

    /** The labels that the chart gives to one of its components. */
    public static Map<String, String> labels(String component) {
        return Map.of("app.kubernetes.io/name", "flushpoint", "app.kubernetes.io/component", component);
    }

    /** An object's name as a label value. Names may be longer than label values, so a long one ends in a hash. */
    public static String labelValue(String name) {
        return name.length() <= LABEL_LENGTH ? name : withHash(name, name);
    }

    /** A valid name of at most 63 characters that starts like {@code readable} and is as unique as {@code identity}. */
    public static String withHash(String readable, String identity) {
        String hash = UUID.nameUUIDFromBytes(identity.getBytes(UTF_8))
                .toString()
                .replace("-", "")
                .substring(0, 10);
        String start = readable.substring(0, Math.min(readable.length(), LABEL_LENGTH - hash.length() - 1));
        return start.replace('.', '-') + "-" + hash;
    }

    /** Why an experiment or a NodeRun must stop now, according to its metadata. Empty if it may go on. */
    public static Optional<Reason> abortReason(HasMetadata resource) {
        String requested = resource.getMetadata().getAnnotations().get(ABORT);
        if (resource.isMarkedForDeletion() || Reason.Deleted.name().equals(requested)) {
            return Optional.of(Reason.Deleted);
        }
        return Optional.ofNullable(requested)
                .map(value -> value.equals(Reason.Uninstalled.name()) ? Reason.Uninstalled : Reason.AbortRequested);
    }

    /** Whether a Service, given as {@code namespace/name}, is one that Flushpoint makes or changes for a run. */
    public static boolean changedByFlushpoint(String service) {
        return service.matches("[^/]+/flushpoint-(resync|(churn|new|changed)-.+)");
    }

    /** Whether the text is a valid object name, and so is safe in a request's path. */
    public static boolean valid(String name) {
        return name.matches("[a-z0-9]([-.a-z0-9]*[a-z0-9])?");
    }

    public static boolean allowsFaults(HasMetadata resource) {
        return "true".equals(resource.getMetadata().getLabels().get(ALLOW_FAULTS));
    }

    public static String notOptedIn(String node) {
        return "%s has not opted in: run 'kubectl label node %s %s=true'.".formatted(node, node, ALLOW_FAULTS);
    }
}
