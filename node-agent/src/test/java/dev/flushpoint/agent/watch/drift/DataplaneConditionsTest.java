package dev.flushpoint.agent.watch.drift;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.ImmutableSortedMap;
import dev.flushpoint.agent.proxy.UnknownRules;
import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.node.Incident;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.util.EnumSet;
import java.util.List;
import org.junit.jupiter.api.Test;

class DataplaneConditionsTest {
    private static final ConditionUpdate HEALTHY =
            new ConditionUpdate(ConditionType.ProxyHealthy, Condition.Status.True, Reason.Healthy, "");

    private UnknownRules unknownRules = UnknownRules.NONE;

    private List<String> reasons(String unknownReason, boolean watchesDown, Incident... incidents) {
        return new DataplaneConditions(
                        true,
                        HEALTHY,
                        new IncidentHistory(
                                List.of(incidents), EnumSet.allOf(Incident.Cause.class), new SimpleMeterRegistry()),
                        unknownReason,
                        watchesDown,
                        unknownRules)
                .all().stream().map(ConditionUpdate::reason).toList();
    }

    @Test
    void whatWasNotCheckedIsNeitherInSyncNorStable() {
        assertThat(reasons(null, false)).containsExactly("InSync", "Stable", "Healthy");
        assertThat(reasons("unreadable", false)).containsExactly("NotChecked", "NotChecked", "Healthy");
        assertThat(reasons(null, true)).containsExactly("NotChecked", "NotChecked", "Healthy");
    }

    @Test
    void aRuleThatIsNotUnderstoodMakesTheNodeUnknownOnlyIfNoServiceCouldBeRead() {
        unknownRules = new UnknownRules(ImmutableSortedMap.of("shop/web", "dnat to @later"), false);
        assertThat(reasons(null, false)).startsWith("InSync");
        assertThat(unknownRules.describe()).contains("Nothing is known of shop/web", "dnat to @later");

        unknownRules = new UnknownRules(unknownRules.byService(), true);
        assertThat(reasons(null, false)).startsWith("NotChecked");
    }

    @Test
    void aKubeProxyThatAnswersAndHasStalledIsNotHealthy() {
        Incident stall = new Incident(
                Incident.Cause.ProxyStalled,
                "2026-01-01T00:00:00Z",
                "Stalled.",
                0,
                List.of(),
                null,
                null,
                null,
                null,
                null,
                null,
                null,
                List.of(),
                null,
                List.of());
        assertThat(reasons(null, false, stall)).containsExactly("ProxyStalled", "Stable", "NotFollowing");
    }
}
