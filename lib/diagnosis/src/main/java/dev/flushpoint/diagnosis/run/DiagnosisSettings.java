package dev.flushpoint.diagnosis.run;

import dev.flushpoint.diagnosis.input.TenantView;

/**
 * How diagnoses are run.
 *
 * @param dnsService the cluster DNS's Service, as {@code namespace/name}, or empty to find it
 * @param showNodeDetails whether the status may hold what {@link TenantView} takes out
 * @param standalone whether the plugin runs the diagnosis with its user's rights, and nothing need be installed
 */
public record DiagnosisSettings(
        String dnsService, String clusterDomain, boolean trace, boolean showNodeDetails, boolean standalone) {}
