package dev.flushpoint.agent.cni;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.LinkedListMultimap;
import com.google.common.collect.ListMultimap;
import com.google.common.io.Resources;
import dev.flushpoint.dataplane.trace.FoundRule;
import java.io.IOException;
import java.net.InetAddress;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The samples are the filter rules of the lab's nodes with a real CNI, where policies select one pod. */
class DropTest {
    private static final Pattern APPEND = Pattern.compile("-A (\\S+) (.*)");

    /** By chain. */
    private static ListMultimap<String, String> rules(String sample) throws IOException {
        ListMultimap<String, String> rules = LinkedListMultimap.create();
        String chain = "";
        for (String line : Resources.readLines(Resources.getResource("captured/" + sample + ".txt"), UTF_8)) {
            Matcher append = APPEND.matcher(line);
            if (append.matches()) {
                rules.put(append.group(1), append.group(2));
            } else if (line.startsWith("\t\t")) {
                rules.put(chain, line.strip());
            } else {
                chain = line.replaceFirst("\tchain (\\S+) \\{", "$1");
            }
        }
        return rules;
    }

    private static Drop explain(Cni cni, String sample, String pattern) throws IOException {
        return explain(cni, sample, pattern, "198.18.211.5");
    }

    private static Drop explain(Cni cni, String sample, String pattern, String destination) throws IOException {
        ListMultimap<String, String> rules = rules(sample);
        Map.Entry<String, String> rule = rules.entries().stream()
                .filter(each -> (each.getKey() + " " + each.getValue()).matches("(?i)" + pattern))
                .findFirst()
                .orElseThrow();
        return cni.explain(
                new FoundRule(
                        sample.endsWith("nftables") ? "nft" : "iptables-nft",
                        "filter",
                        rule.getKey(),
                        rule.getValue(),
                        1,
                        true,
                        null),
                InetAddress.ofLiteral(destination),
                rules::get);
    }

    @ParameterizedTest
    @ValueSource(strings = {"calico-3.32-iptables", "calico-3.32-nftables"})
    void calicoNamesItsPoliciesAndKnowsWhatIsNone(String sample) throws IOException {
        Cni calico = new Calico();

        assertThat(explain(calico, sample, ".*cali-pi-.* drop.*").policies())
                .containsExactly(new Drop.Policy("Calico GlobalNetworkPolicy", "pci-lockdown-of-the-card-data"));
        assertThat(explain(calico, sample, ".*End of tier.*").policies())
                .map(Drop.Policy::toString)
                .containsExactlyInAnyOrder(
                        "the Calico GlobalNetworkPolicy pci-lockdown-of-the-card-data",
                        "the NetworkPolicy shop/closed",
                        "the Calico NetworkPolicy shop/only-admin",
                        "the Calico NetworkPolicy shop/only-metrics");
        assertThat(explain(calico, sample, ".*Unknown interface.*"))
                .isEqualTo(Drop.notProgrammed("Felix has not programmed this pod"));
        assertThat(explain(calico, sample, ".*non-allowed hosts.*").advice()).contains("autodetection");
        assertThat(explain(calico, sample, ".*cali-tw-.*invalid.*")).isEqualTo(Drop.INVALID);
    }

    @Test
    void kubeRouterNamesThePoliciesOfThePod() throws IOException {
        assertThat(explain(new KubeRouter(), "kube-router-2.11-iptables", "KUBE-POD-FW-.*shop/a reject.*")
                        .policies())
                .containsExactly(new Drop.Policy("NetworkPolicy", "shop/closed"));
    }

    @Test
    void kubeRouterNamesNoIngressPolicyForWhatThePodSends() throws IOException {
        assertThat(explain(
                                new KubeRouter(),
                                "kube-router-2.11-iptables",
                                "KUBE-POD-FW-.*shop/a reject.*",
                                "198.18.211.9")
                        .policies())
                .isEmpty();
    }
}
