package dev.flushpoint.dataplane.ipvs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flushpoint.dataplane.Captured;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.RuleParseException;
import net.jqwik.api.Assume;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;

class IpSetsTest {
    private static final String SAVED = Captured.text("ipsets.txt");
    private static final IpSets SETS = IpSets.parse(SAVED);

    @Test
    void tellsKubeProxysServersFromOthers() {
        Frontend api = Captured.tcp("198.19.0.1", 443);
        int nodePort = Integer.parseInt(
                SETS.byName().get("KUBE-NODE-PORT-TCP").entries().iterator().next());

        assertThat(SETS.frontendOf(api)).contains(api);
        assertThat(SETS.frontendOf(Captured.tcp("198.18.0.13", nodePort))).contains(Captured.tcp(null, nodePort));
        assertThat(SETS.frontendOf(Captured.tcp("198.19.0.1", 444))).isEmpty();
        assertThat(SETS.frontendOf(Captured.tcp("203.0.113.7", 443))).isEmpty();
    }

    @Test
    void restoringMakesOnlyTheSetsThatAreGone() {
        assertThat(IpSets.parse(SETS.restoreScript(IpSets.parse("")))).isEqualTo(SETS);
        assertThat(SETS.restoreScript(SETS).lines())
                .hasSize((int) SETS.entryCount())
                .allMatch(line -> line.startsWith("add KUBE-"));
    }

    @Test
    void aLineThatIsCutOrOddIsAnError() {
        assertThatThrownBy(() -> IpSets.parse(SAVED.substring(0, SAVED.length() - 2)))
                .isInstanceOf(RuleParseException.class);
        assertThatThrownBy(() -> IpSets.parse("add KUBE-CLUSTER-IP 198.19.0.1,tcp:443\n"))
                .isInstanceOf(RuleParseException.class);
    }

    /** The format has no end mark, so a cut between lines shows only in the tool's exit status. */
    @Property(seed = "1")
    void aDumpThatIsCutWithinALineIsAnError(@ForAll @IntRange(min = 1, max = 999) int thousandths) {
        String cut = SAVED.substring(0, SAVED.length() * thousandths / 1000);
        Assume.that(!cut.isEmpty() && !cut.endsWith("\n"));
        assertThatThrownBy(() -> IpSets.parse(cut)).isInstanceOf(RuleParseException.class);
    }
}
