package dev.flushpoint.agent.fault.flush;

import dev.flushpoint.api.flush.RecoveredBy;
import dev.flushpoint.api.flush.RecoveryTrigger;

/**
 * What was seen when the rules came back without the agent.
 *
 * @param restarted kube-proxy is no longer the same process
 * @param successfulSyncs kube-proxy's successful syncs since the injection, summed over the families
 * @param families the number of families that were flushed
 * @param canariesReturned the flush took kube-proxy's canaries, and it has made them again
 * @param prompted kube-proxy says that something asked it to sync
 * @param servicesChanged the API says that a Service or an EndpointSlice changed
 * @param syncsRegularly before the injection, kube-proxy had synced within its period
 */
record RecoveryEvidence(
        boolean restarted,
        long successfulSyncs,
        int families,
        boolean canariesReturned,
        boolean prompted,
        boolean servicesChanged,
        boolean syncsRegularly) {
    static final RecoveryEvidence RESTART = new RecoveryEvidence(true, 0, 0, false, false, false, false);
    static final RecoveryEvidence NONE = new RecoveryEvidence(false, 0, 0, false, false, false, false);

    RecoveredBy by() {
        return restarted || successfulSyncs > 0 ? RecoveredBy.KubeProxy : RecoveredBy.Unknown;
    }

    /** Where two causes fit, it names the one that cannot lead to Passed. */
    RecoveryTrigger trigger() {
        if (restarted) {
            return RecoveryTrigger.Restart;
        }
        if (successfulSyncs == 0) {
            return RecoveryTrigger.Unknown;
        }
        // Canaries return only after their own sync, so with one sync a family there was no other.
        if (canariesReturned && (!prompted || successfulSyncs <= families)) {
            return RecoveryTrigger.Canary;
        }
        if (prompted) {
            return servicesChanged ? RecoveryTrigger.ServiceChange : RecoveryTrigger.Unknown;
        }
        return syncsRegularly ? RecoveryTrigger.PeriodicSync : RecoveryTrigger.Unknown;
    }
}
