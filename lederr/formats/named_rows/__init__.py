"""Text files for each image whose rows name their class and count in pixels: KITTI and DOTA."""
