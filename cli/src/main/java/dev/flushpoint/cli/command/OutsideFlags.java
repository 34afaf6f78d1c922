package dev.flushpoint.cli.command;

import dev.flushpoint.api.diagnosis.OutsideView;
import dev.flushpoint.cli.base.CliException;
import dev.flushpoint.diagnosis.request.Addresses;
import dev.flushpoint.diagnosis.request.Target;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** How the plugin's own machine reaches a target. The flags mean what they do in curl. */
final class OutsideFlags {
    private static final Pattern RESOLVE = Pattern.compile("([^:]+):(\\d{1,5}):(.+)");

    @Option(
            names = "--resolve",
            paramLabel = "HOST:PORT:ADDRESS",
            description = "Connect to this address in place of the one that the host's name has.")
    private List<String> resolve = new ArrayList<>();

    @Option(names = "--cacert", paramLabel = "FILE", description = "The authorities to trust, as PEM. Default: Java's.")
    private @Nullable Path authorities;

    @Option(
            names = {"-k", "--insecure"},
            description = "Do not check the server's certificate.")
    private boolean insecure;

    boolean given() {
        return !resolve.isEmpty() || authorities != null || insecure;
    }

    /** Empty if the host's name does not resolve. */
    List<String> addressesOf(Target target) {
        Stream<InetAddress> found;
        try {
            found = resolve.isEmpty() ? Stream.of(InetAddress.getAllByName(target.host())) : pinned(target);
        } catch (UnknownHostException e) {
            return List.of();
        }
        return found.map(address -> address.getHostAddress().replaceFirst("%.*", ""))
                .distinct()
                .limit(OutsideView.MOST_ADDRESSES)
                .toList();
    }

    private Stream<InetAddress> pinned(Target target) {
        for (String entry : resolve) {
            Matcher parts = RESOLVE.matcher(entry);
            List<Optional<InetAddress>> addresses = parts.matches()
                    ? Stream.of(parts.group(3).split(",", -1))
                            .map(Addresses::parse)
                            .toList()
                    : List.of(Optional.empty());
            if (addresses.contains(Optional.empty())) {
                throw CliException.usage(
                        "--resolve '%s' is not like shop.example.com:443:203.0.113.7.".formatted(entry));
            }
            if ((parts.group(1).equals("*") || parts.group(1).equalsIgnoreCase(target.name()))
                    && Integer.parseInt(parts.group(2)) == OutsideClient.portOf(target)) {
                return addresses.stream().flatMap(Optional::stream);
            }
        }
        throw CliException.usage("no --resolve is for %s:%d, which is the target's host and port."
                .formatted(target.name(), OutsideClient.portOf(target)));
    }

    /** Null if certificates are not to be checked. */
    @Nullable
    X509TrustManager trust() {
        if (insecure) {
            return null;
        }
        try {
            TrustManagerFactory factory = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
            factory.init(authorities == null ? null : read(authorities));
            return (X509TrustManager) factory.getTrustManagers()[0];
        } catch (GeneralSecurityException | IOException e) {
            throw CliException.usage("--cacert %s is no file of PEM certificates: %s.".formatted(authorities, e));
        }
    }

    private static KeyStore read(Path file) throws GeneralSecurityException, IOException {
        KeyStore store = KeyStore.getInstance(KeyStore.getDefaultType());
        store.load(null, null);
        try (InputStream pem = Files.newInputStream(file)) {
            for (Certificate each : CertificateFactory.getInstance("X.509").generateCertificates(pem)) {
                store.setCertificateEntry("authority-" + store.size(), each);
            }
        }
        if (store.size() == 0) {
            throw new CertificateException("it has none");
        }
        return store;
    }
}
