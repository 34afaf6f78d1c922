package dev.flushpoint.cli.connection;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.math.BigInteger;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.security.spec.InvalidKeySpecException;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** Finds certificates and keys in PEM text. One file may hold both, and anything else between them. */
final class Pem {
    private static final Pattern BLOCK = Pattern.compile("(?m)^-----BEGIN ([A-Z ]+)-----([A-Za-z0-9+/=\\s]+)-----END ");
    private static final int SEQUENCE = 0x30;
    private static final int OCTET_STRING = 0x04;
    private static final byte[] VERSION_0 = {0x02, 1, 0};

    private Pem() {}

    /** As in kubectl, a certificate that cannot be parsed is passed over. */
    static List<X509Certificate> certificates(byte[] pem) throws CertificateException {
        CertificateFactory factory = CertificateFactory.getInstance("X.509");
        List<X509Certificate> found = new ArrayList<>();
        CertificateException none = new CertificateException("no certificate");
        for (MatchResult block : blocks(pem, "CERTIFICATE")) {
            try {
                found.add((X509Certificate) factory.generateCertificate(new ByteArrayInputStream(content(block))));
            } catch (CertificateException e) {
                none.addSuppressed(e);
            }
        }
        if (found.isEmpty()) {
            throw none;
        }
        return found;
    }

    /** @param partner the certificate's key, which tells the algorithm */
    static PrivateKey privateKey(byte[] pem, PublicKey partner) throws GeneralSecurityException {
        MatchResult block = blocks(pem, "(RSA |EC )?PRIVATE KEY").stream()
                .findFirst()
                .orElseThrow(() -> new InvalidKeySpecException("no key"));
        byte[] key = block.group(1).equals("PRIVATE KEY") ? content(block) : asPkcs8(content(block), partner);
        return KeyFactory.getInstance(partner.getAlgorithm()).generatePrivate(new PKCS8EncodedKeySpec(key));
    }

    private static List<MatchResult> blocks(byte[] pem, String type) {
        return BLOCK.matcher(new String(pem, ISO_8859_1))
                .results()
                .filter(block -> block.group(1).matches(type))
                .toList();
    }

    private static byte[] content(MatchResult block) throws CertificateException {
        try {
            return Base64.getMimeDecoder().decode(block.group(2));
        } catch (IllegalArgumentException e) {
            throw new CertificateException(e);
        }
    }

    /**
     * Java reads only PKCS#8, while kubeadm writes PKCS#1 and k3s SEC 1. PKCS#8 is such a key after a version and the
     * algorithm's identifier, which is also the first element of the public key.
     */
    private static byte[] asPkcs8(byte[] key, PublicKey partner) {
        byte[] info = partner.getEncoded();
        int start = headerLength(info);
        byte[] algorithm = Arrays.copyOfRange(info, start, start + 2 + (info[start + 1] & 0x7F));
        return der(SEQUENCE, VERSION_0, algorithm, der(OCTET_STRING, key));
    }

    /** The bytes of a DER value that hold its tag and its length. */
    static int headerLength(byte[] der) {
        return 2 + (der[1] < 0 ? der[1] & 0x7F : 0);
    }

    private static byte[] der(int tag, byte[]... parts) {
        int length = Arrays.stream(parts).mapToInt(part -> part.length).sum();
        int lengthBytes = Math.ceilDiv(BigInteger.valueOf(length).bitLength(), Byte.SIZE);
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        out.write(tag);
        out.write(length < 0x80 ? length : 0x80 + lengthBytes);
        for (int i = lengthBytes - 1; length >= 0x80 && i >= 0; i--) {
            out.write(length >> (i * Byte.SIZE));
        }
        Arrays.stream(parts).forEach(out::writeBytes);
        return out.toByteArray();
    }
}
