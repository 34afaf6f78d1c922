package dev.flushpoint.operator;

import io.smallrye.config.ConfigMapping;
import io.smallrye.config.WithDefault;
import java.nio.file.Path;
import java.util.Optional;

/** The operator's settings. The chart sets them through the environment, and no spec can raise a limit. */
@ConfigMapping(prefix = "flushpoint")
public interface OperatorConfig {
    /** Where the chart is installed. */
    String namespace();

    /** The longest fault, over all its trials. */
    @WithDefault("5m")
    String maxFaultDuration();

    /** The most nodes under fault at once, across all kinds. */
    @WithDefault("1")
    int maxFaultedNodes();

    /** Refuse every experiment. */
    @WithDefault("false")
    boolean diagnoseOnly();

    /** The file that holds the probe pod's manifest. */
    @WithDefault("/etc/flushpoint/probe-pod.yaml")
    Path probePod();

    /** The cluster DNS's Service, as {@code namespace/name}. Without it, each diagnosis finds the Service. */
    Optional<String> dnsService();

    @WithDefault("cluster.local")
    String clusterDomain();

    /** Let a diagnosis trace a failed connection. */
    @WithDefault("true")
    boolean trace();

    /** Put the nodes' rules and other namespaces' names in a diagnosis's own status, and not in a DiagnosisDetail. */
    @WithDefault("false")
    boolean showNodeDetails();

    /** A directory that survives a restart of the container. */
    @WithDefault("/tmp")
    Path stateDir();
}
