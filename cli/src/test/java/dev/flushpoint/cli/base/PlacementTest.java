package dev.flushpoint.cli.base;

import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.Optional;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PlacementTest {
    private static final KubernetesSerialization YAML = new KubernetesSerialization();

    private static Optional<String> excludes(String pod, String taints) {
        Node node = YAML.unmarshal(
                "---\n{metadata: {name: a, labels: {pool: gpu, cores: '8'}}, spec: {taints: [%s]}}".formatted(taints),
                Node.class);
        return new Placement(YAML.unmarshal("---\n{" + pod + "}", PodSpec.class)).excludes(node);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {matchExpressions: [{key: pool, operator: In, values: [gpu]}]}                                          |
            {matchExpressions: [{key: pool, operator: NotIn, values: [gpu]}]}                                       | pool=gpu
            {matchExpressions: [{key: type, operator: NotIn, values: [virtual-kubelet]}]}                           |
            {matchExpressions: [{key: pool, operator: Exists}, {key: zone, operator: Exists}]}                      | no label zone
            {matchExpressions: [{key: pool, operator: DoesNotExist}]}, {matchExpressions: [{key: cores, operator: Gt, values: ['4']}]} |
            {matchExpressions: [{key: cores, operator: Lt, values: ['8']}]}                                         | cores=8
            {matchExpressions: [{key: pool, operator: Gt, values: ['1']}]}                                          | pool=gpu
            {matchFields: [{key: metadata.name, operator: NotIn, values: [a]}]}                                     | metadata.name=a
            """)
    void aNodeMustMeetOneTermOfTheAffinity(String terms, String unmet) {
        String pod =
                "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [%s]}}}";

        assertThat(excludes(pod.formatted(terms), ""))
                .isEqualTo(
                        Optional.ofNullable(unmet).map("The agents' affinity leaves out a node with %s."::formatted));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            nodeSelector: {pool: cpu}                             | ''                                                               | true
            nodeSelector: {pool: gpu}                             | ''                                                               | false
            tolerations: []                                       | {key: k, effect: NoSchedule}                                     | true
            tolerations: []                                       | {key: k, effect: PreferNoSchedule}                               | false
            tolerations: []                                       | {key: node.kubernetes.io/unschedulable, effect: NoSchedule}      | false
            hostNetwork: false                                    | {key: node.kubernetes.io/network-unavailable, effect: NoSchedule} | true
            hostNetwork: true                                     | {key: node.kubernetes.io/network-unavailable, effect: NoSchedule} | false
            tolerations: [{operator: Exists}]                     | {key: k, value: v, effect: NoExecute}                            | false
            tolerations: [{operator: Exists, effect: NoSchedule}] | {key: k, effect: NoExecute}                                      | true
            tolerations: [{key: k, value: v}]                     | {key: k, value: v, effect: NoSchedule}                           | false
            tolerations: [{key: k, value: other}]                 | {key: k, value: v, effect: NoSchedule}                           | true
            """)
    void aSelectorOrATaintKeepsThePodOff(String pod, String taints, boolean excluded) {
        assertThat(excludes(pod, taints).isPresent()).isEqualTo(excluded);
    }
}
