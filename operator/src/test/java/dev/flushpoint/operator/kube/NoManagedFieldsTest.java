package dev.flushpoint.operator.kube;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import org.junit.jupiter.api.Test;

class NoManagedFieldsTest {
    @Test
    void onlyManagedFieldsAreLeftOut() {
        ObjectMapper mapper = new ObjectMapper();
        new NoManagedFields().customize(mapper);
        KubernetesSerialization json = new KubernetesSerialization(mapper, false);

        Pod pod = json.unmarshal("""
                {"metadata": {"name": "web", "managedFields": [{"manager": "kubelet"}], "fromALaterVersion": 1}}
                """, Pod.class);

        assertThat(pod.getMetadata().getManagedFields()).isEmpty();
        assertThat(json.asJson(pod.getMetadata())).isEqualTo("{\"name\":\"web\",\"fromALaterVersion\":1}");
    }
}
