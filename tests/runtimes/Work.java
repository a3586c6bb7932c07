// SPDX-License-Identifier: GPL-2.0
import java.io.File;
import java.util.zip.Deflater;

/** Work STOP_FILE: until that file exists, outer() calls hot(), which computes, and squeeze(), which calls native code. */
public class Work {
	static final byte[] TEXT = new byte[4000], OUTPUT = new byte[8000];
	static final Deflater DEFLATER = new Deflater();

	static long hot(int count) {
		long sum = 0;
		for (int i = 0; i < count; i++)
			sum = sum * 31 + i;
		return sum;
	}

	static int squeeze() {
		DEFLATER.reset();
		DEFLATER.setInput(TEXT);
		DEFLATER.finish();
		return DEFLATER.deflate(OUTPUT);
	}

	static long outer() {
		return hot(50000) + squeeze();
	}

	public static void main(String[] arguments) {
		File stop = new File(arguments[0]);
		for (int i = 0; i < TEXT.length; i++)
			TEXT[i] = (byte)(i * i / 7);
		for (int round = 0; !stop.exists(); round++) {
			OUTPUT[0] = (byte)outer();
			if (round == 500)
				System.out.println("warm");
		}
	}
}
